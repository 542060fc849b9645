package adversary_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/adversary"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/scenario"
)

const s = time.Second

var (
	channels = []hal.Hertz{903 * hal.MHz, 905 * hal.MHz, 907 * hal.MHz}
	// Its 90th percentile is -50 dBm.
	recording = adversary.NewRecording([]hal.DBm{-50, -90, -50}, s, adversary.JammerQuantile, 0)
)

// picture draws ten seconds of each channel.
func picture(timeline *adversary.Timeline) string {
	var rows []string
	for _, channel := range channels {
		row := []byte("..........")
		for i := range row {
			if power, _ := timeline.Power(time.Duration(i)*s, channel); power > 0.99 && power < 1.01 {
				row[i] = '#'
			}
		}
		rows = append(rows, string(row))
	}
	return strings.Join(rows, " ")
}

var schedules = map[string]scenario.Jammer{
	"..######.. ..######.. ..........": {Kind: scenario.Constant, Covers: 2, Start: 2 * s, Stop: 8 * s},
	".#...#...# .#...#...# .#...#...#": {Kind: scenario.Pulse, Period: 4 * s, Duty: 0.25, Start: s},
	".##..####. .####..### ...####..#": {Kind: scenario.Sweep, Covers: 2, Dwell: 2 * s, Start: s},
	".#.##.##.# .......... ..........": {Kind: scenario.Recorded, Covers: 1, Start: s},
	".......... .......... ..........": {Kind: scenario.Reactive},
}

func TestSchedules(t *testing.T) {
	for want, spec := range schedules {
		if got := picture(adversary.NewTimeline(spec, channels, recording)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", spec.Kind, got, want)
		}
	}
}

func TestPowerHoldsForAsLongAsPromised(t *testing.T) {
	for _, spec := range schedules {
		timeline := adversary.NewTimeline(spec, channels, recording)
		rapid.Check(t, func(t *rapid.T) {
			at, channel := time.Duration(rapid.Int64Range(0, 40).Draw(t, "at"))*s/4, rapid.SampledFrom(channels).Draw(t, "channel")
			power, until := timeline.Power(at, channel)
			if until <= at {
				t.Fatalf("%s: no progress at %v", spec.Kind, at)
			}
			later := time.Duration(rapid.Int64Range(int64(at), int64(min(until-1, time.Hour))).Draw(t, "later"))
			if got, _ := timeline.Power(later, channel); got != power {
				t.Fatalf("%s: %v at %v, but %v at %v", spec.Kind, power, at, got, later)
			}
		})
	}
}

// pair is a node and a jammer with no loss between them.
func pair() (m *air.Medium, node, jammer air.Antenna) {
	m = air.New(air.Config{Propagation: air.Propagation{Exponent: 3}, Profile: hal.LoRaProfile(7, 500*hal.KHz), IgnoreBelow: -150})
	return m, m.Add(air.Site{Key: 1}), m.Add(air.Site{Key: 2})
}

func packet(channel int, level hal.DBm, airtime time.Duration) *virtual.Packet {
	return &virtual.Packet{Tuning: virtual.Tuning{Frequency: channels[channel]}, Power: level, Airtime: airtime}
}

func TestChaserGoesWhereItHearsMostAndStaysInSilence(t *testing.T) {
	m, node, jammer := pair()
	timeline := adversary.NewTimeline(scenario.Jammer{Kind: scenario.Chaser, Covers: 1, Dwell: 5 * s}, channels, nil)
	chaser := adversary.NewChaser(timeline, m, jammer, func(apply func()) { apply() })
	chaser.Overhear(0, node, packet(0, -80, s))
	chaser.Overhear(0, node, packet(1, -130, 3*s))
	chaser.Overhear(0, node, packet(2, -80, 2*s))
	for _, at := range []time.Duration{5 * s, 10 * s} {
		if chaser.Deadline() != at {
			t.Fatalf("it moves at %v, want %v", chaser.Deadline(), at)
		}
		chaser.Wake(at)
		if got, want := picture(timeline), ".......... .......... ##########"; got != want {
			t.Errorf("at %v it covers %s", at, got)
		}
	}
}

func TestReactiveJamsTheRestOfWhatItHears(t *testing.T) {
	m, node, jammer := pair()
	spec := scenario.Jammer{Kind: scenario.Reactive, Threshold: -90, Delay: s, Probability: 1, Start: 10 * s}
	r := adversary.NewReactive(adversary.NewTimeline(spec, channels, nil), m, jammer, channels[0], rand.New(rand.NewPCG(1, 1)))
	r.Overhear(0, node, packet(0, -80, 3*s))    // before its start
	r.Overhear(10*s, node, packet(0, -91, 3*s)) // too weak
	r.Overhear(10*s, node, packet(1, -80, 3*s)) // elsewhere
	r.Overhear(10*s, node, packet(0, -80, s))   // too short
	if r.Deadline() != hal.Never {
		t.Fatal("it reacted to a packet that it should have left alone")
	}
	r.Overhear(10*s, node, packet(0, -80, 3*s))
	for _, want := range []struct {
		at time.Duration
		on bool
	}{{11 * s, true}, {13 * s, false}} {
		at := r.Deadline()
		if r.Wake(at); at != want.at || m.Sending(jammer) != want.on {
			t.Errorf("at %v on is %v; want %+v", at, m.Sending(jammer), want)
		}
	}
}
