package air_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/air"
)

const ms = time.Millisecond

var (
	lora   = hal.LoRaProfile(7, 500*hal.KHz) // floor -111 dBm, decodes from -118.5 dBm, capture 6 dB
	tuning = virtual.Tuning{Frequency: 903 * hal.MHz, Waveform: lora.Waveform()}
	other  = virtual.Tuning{Frequency: 905 * hal.MHz, Waveform: lora.Waveform()}
	noise  = virtual.Tuning{Frequency: 903 * hal.MHz}
)

const receiver air.Antenna = 0

// bench has four antennas with no loss between them, so a power is also a level at the receiver.
func bench(p air.Propagation) *air.Medium {
	m := air.New(air.Config{Propagation: p, Profile: lora, IgnoreBelow: -150})
	for key := range uint32(4) {
		m.Add(air.Site{Key: key})
	}
	m.Listen(receiver, tuning)
	return m
}

func fate(arrivals []air.Arrival) string {
	switch i := slices.IndexFunc(arrivals, func(a air.Arrival) bool { return a.At == receiver }); {
	case i < 0:
		return "unheard"
	case arrivals[i].Damaged:
		return "damaged"
	default:
		return "heard"
	}
}

func TestWhatBecomesOfAFrame(t *testing.T) {
	burst := func(m *air.Medium, from air.Antenna, tuning virtual.Tuning, level hal.DBm) {
		m.Begin(2*ms, from, tuning, level)
		m.End(3*ms, from, nil)
	}
	for _, c := range []struct {
		name      string
		level     hal.DBm
		meanwhile func(*air.Medium)
		want      string
	}{
		{"just above the sensitivity", -118.4, func(*air.Medium) {}, "heard"},
		{"just below it", -118.6, func(*air.Medium) {}, "unheard"},
		{"a frame 7 dB weaker", -80, func(m *air.Medium) { burst(m, 2, tuning, -87) }, "heard"},
		{"a frame 5 dB weaker", -80, func(m *air.Medium) { burst(m, 2, tuning, -85) }, "damaged"},
		{"a frame 7 dB stronger takes the receiver", -80, func(m *air.Medium) { burst(m, 2, tuning, -73) }, "unheard"},
		{"two frames 7 dB weaker add up", -80, func(m *air.Medium) {
			m.Begin(ms, 3, tuning, -87)
			burst(m, 2, tuning, -87)
		}, "damaged"},
		{"but not one after the other", -80, func(m *air.Medium) {
			m.Begin(ms, 3, tuning, -87)
			m.End(2*ms, 3, nil)
			burst(m, 2, tuning, -87)
		}, "heard"},
		{"noise 7 dB stronger", -80, func(m *air.Medium) { burst(m, 2, noise, -73) }, "heard"},
		{"noise 8 dB stronger", -80, func(m *air.Medium) { burst(m, 2, noise, -72) }, "damaged"},
		{"a strong frame on another channel", -80, func(m *air.Medium) { burst(m, 2, other, 0) }, "heard"},
		{"the receiver transmits", -80, func(m *air.Medium) { burst(m, receiver, other, 0) }, "unheard"},
		{"the receiver tunes away and back", -80, func(m *air.Medium) {
			m.Listen(receiver, other)
			m.Listen(receiver, tuning)
		}, "unheard"},
		{"a short pulse of jamming", -80, func(m *air.Medium) { m.AddSource(air.Site{Key: 9}, pulse{5 * ms, 6 * ms, -70}) }, "damaged"},
		{"a pulse after its end", -80, func(m *air.Medium) { m.AddSource(air.Site{Key: 9}, pulse{10 * ms, 20 * ms, -70}) }, "heard"},
	} {
		m := bench(air.Propagation{Exponent: 3})
		m.Begin(0, 1, tuning, c.level)
		c.meanwhile(m)
		if got := fate(m.End(10*ms, 1, nil)); got != c.want {
			t.Errorf("%s: the frame was %s, want %s", c.name, got, c.want)
		}
	}
}

type pulse struct {
	from, to time.Duration
	level    hal.DBm
}

func (p pulse) Power(at time.Duration, _ hal.Hertz) (hal.Milliwatts, time.Duration) {
	switch {
	case at < p.from:
		return 0, p.from
	case at < p.to:
		return p.level.Milliwatts(), p.to
	default:
		return 0, hal.Never
	}
}

func TestOnlyTheSameWaveformIsUnderstood(t *testing.T) {
	odd := tuning
	odd.Waveform.SF = 8
	for _, c := range []struct {
		sent, tuned virtual.Tuning
		want        string
	}{{odd, tuning, "unheard"}, {tuning, odd, "unheard"}, {noise, noise, "unheard"}, {odd, odd, "heard"}} {
		m := bench(air.Propagation{Exponent: 3})
		m.Listen(receiver, c.tuned)
		m.Begin(0, 1, c.sent, -80)
		if got := fate(m.End(ms, 1, nil)); got != c.want {
			t.Errorf("%+v at %+v was %s, want %s", c.sent, c.tuned, got, c.want)
		}
	}
}

func TestSenseAddsPowersAndSeesFramesBelowTheNoise(t *testing.T) {
	m := bench(air.Propagation{Exponent: 3})
	check := func(wantLevel hal.DBm, wantReceiving bool) {
		t.Helper()
		power, receiving, _ := m.Sense(receiver, 0)
		if math.Abs(float64(power.DBm()-wantLevel)) > 0.1 || receiving != wantReceiving {
			t.Errorf("sensed %v, %v; want %v, %v", power.DBm(), receiving, wantLevel, wantReceiving)
		}
	}
	m.Begin(0, 1, tuning, -117)
	check(-110, true)
	m.End(0, 1, nil)
	m.Begin(0, 1, noise, -80)
	m.Begin(0, 2, noise, -80)
	check(-77, false)
	m.End(0, 1, nil)
	m.End(0, 2, nil)
	check(-111, false)
}

func TestShadowingAndFadingHaveTheirDeviations(t *testing.T) {
	p := air.Propagation{Exponent: 3, At1m: 30, Shadowing: 4, Seed: 1}
	m := bench(air.Propagation{Exponent: 3, Fading: 2})
	var gains, levels []float64
	for key := range uint32(20_000) {
		a, b := air.Site{Key: key / 100}, air.Site{Key: 1000 + key%100, At: hal.Position{X: 100}}
		if p.Gain(a, b) != p.Gain(b, a) {
			t.Fatalf("the link of %v and %v is not symmetric", a, b)
		}
		m.Begin(0, 1, tuning, -80)
		gains, levels = append(gains, float64(p.Gain(a, b))), append(levels, float64(m.End(0, 1, nil)[0].Signal.DBm()))
	}
	for _, c := range []struct {
		values          []float64
		mean, deviation float64
	}{{gains, -90, 4}, {levels, -80, 2}} {
		if mean, deviation := stat.MeanStdDev(c.values, nil); math.Abs(mean-c.mean) > 0.1 || math.Abs(deviation-c.deviation) > 0.1 {
			t.Errorf("got %.2f ± %.2f, want %v ± %v", mean, deviation, c.mean, c.deviation)
		}
	}
}

func TestReachMissesNobody(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := air.Propagation{Exponent: 3, At1m: 40, Shadowing: hal.DB(rapid.IntRange(0, 6).Draw(t, "shadowing"))}
		m := air.New(air.Config{Propagation: p, Profile: lora})
		position := rapid.Custom(func(t *rapid.T) hal.Position {
			along := rapid.Float64Range(-500, 500)
			return hal.Position{X: hal.Meters(along.Draw(t, "x")), Y: hal.Meters(along.Draw(t, "y"))}
		})
		positions := rapid.SliceOfN(position, 1, 100).Draw(t, "positions")
		for i, at := range positions {
			m.Add(air.Site{Key: uint32(i), At: at, Gain: hal.DB(i % 3)})
		}
		for range 2 {
			var got, want []air.Antenna
			for a := range m.Reach(0, 0, -95) {
				got = append(got, a)
			}
			for a := air.Antenna(1); int(a) < len(positions); a++ {
				if m.Gain(0, m.Site(a)) >= -95 {
					want = append(want, a)
				}
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Fatalf("reached %v, want %v", got, want)
			}
			m.Move(air.Antenna(len(positions)/2), position.Draw(t, "move"))
		}
	})
}

func TestAFrameAllocatesNothing(t *testing.T) {
	m := bench(air.Propagation{Exponent: 3, Fading: 2})
	var arrivals []air.Arrival
	if n := testing.AllocsPerRun(100, func() {
		m.Begin(0, 1, tuning, -80)
		arrivals = m.End(0, 1, arrivals[:0])
	}); n > 0 {
		t.Errorf("%v allocations a frame", n)
	}
}
