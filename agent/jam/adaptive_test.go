package jam_test

import (
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

func settled(env jam.Env) *listener {
	l := listen(jam.NewAdaptive(env))
	l.hold(30*time.Second, off)
	return l
}

func TestAConstantJammerIsDescribedAndClears(t *testing.T) {
	for _, over := range []hal.DBm{10, 25, 50} {
		l := settled(loraRadio)
		l.hold(4500*ms, quiet+over)
		l.want(t, jam.Jammed, 1)
		if v := l.detector.Verdict(); v.Kind != jam.Constant || v.Duty != 1 || !near(v.Level, quiet+over, 1) || !near(v.Floor, quiet, 1) {
			t.Errorf("%v over the floor: %+v", over, v)
		}
		l.hold(1100*ms, off)
		l.want(t, jam.Clear, 1)
	}
}

func TestPulsesMakeOneAlarm(t *testing.T) {
	for _, c := range []struct{ on, period time.Duration }{{10 * ms, 20 * ms}, {30 * ms, 100 * ms}, {400 * ms, time.Second}, {2 * time.Second, 8 * time.Second}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			l := settled(loraRadio)
			l.play(max(5*time.Second, 12*c.period), pulses(quiet+15, c.on, c.period))
			l.want(t, jam.Jammed, 1)
			if v := l.detector.Verdict(); v.Kind != jam.Pulse || !near(v.Duty, float64(c.on)/float64(c.period), 0.05) || !near(v.Level, quiet+15, 1) {
				t.Errorf("%+v", v)
			}
			l.hold(4*c.period+time.Second, off)
			l.want(t, jam.Clear, 1)
		})
	}
}

func TestALongJammerDoesNotHideALaterPulse(t *testing.T) {
	l := settled(loraRadio)
	l.run(time.Hour, quiet+30)
	l.hold(time.Minute, off)
	l.play(5*time.Second, pulses(quiet+30, 50*ms, 100*ms))
	l.want(t, jam.Jammed, 2)
}

func TestLawfulTrafficIsNoJammer(t *testing.T) {
	l := settled(loraRadio)
	l.play(time.Minute, pulses(quiet+50, 100*ms, time.Second)) // as regular as a clock, at 10%
	for _, over := range []hal.DBm{45, 45, 20, 30, 12} {       // a chain of the longest frames
		l.hold(2*time.Second, quiet+over)
	}
	l.hold(time.Minute, off)
	l.want(t, jam.Clear, 0)
}

func TestAJammerCannotHideBySteppingItsPower(t *testing.T) {
	l := settled(loraRadio)
	l.play(20*time.Second, func(at time.Duration) hal.DBm { return quiet + 20 + hal.DBm(at/time.Second%3*5) })
	l.want(t, jam.Jammed, 1)
}

func TestFramesAreCongestion(t *testing.T) {
	l := settled(loraRadio)
	for range 1000 {
		l.Add(jam.Run{Level: quiet + 40, Receiving: true, Samples: 90, Period: ms})
		l.hold(10*ms, off)
	}
	if l.want(t, jam.Congested, 0); !near(l.detector.Verdict().Duty, 0.9, 0.05) {
		t.Errorf("%+v", l.detector.Verdict())
	}
}

func TestASiteTeachesItsBursts(t *testing.T) {
	l := settled(unknownRadio)
	for _, burst := range []time.Duration{30, 45, 70} {
		l.hold(burst*ms, quiet+60)
		l.hold(3*time.Second, off)
	}
	l.want(t, jam.Clear, 0)
	l.hold(110*ms, quiet+60)
	l.want(t, jam.Jammed, 1)
}

func TestAJammerThatIsOnAtBoot(t *testing.T) {
	stored := loraRadio
	stored.Floor = quiet
	for name, c := range map[string]struct {
		env  jam.Env
		over hal.DBm
	}{"stored floor": {stored, 10}, "far over the data sheet": {loraRadio, 30}, "too loud for any radio": {unknownRadio, -45 - quiet}} {
		t.Run(name, func(t *testing.T) {
			l := listen(jam.NewAdaptive(c.env))
			l.hold(6*time.Second, quiet+c.over)
			l.want(t, jam.Jammed, 1)
			l.hold(20*time.Second, off)
			if l.want(t, jam.Clear, 1); !near(l.detector.Verdict().Floor, quiet, 1) {
				t.Errorf("%+v", l.detector.Verdict())
			}
		})
	}
}

func TestTheFloorFollowsDriftButNotARamp(t *testing.T) {
	for _, perDB := range []time.Duration{500 * ms, 20 * time.Second, 10 * time.Minute} {
		l := settled(loraRadio)
		l.period = 10 * ms
		for over := hal.DBm(0); over < 16; over += 0.02 {
			l.run(perDB/50, quiet+over)
			if perDB > time.Second && over < 6 {
				l.want(t, jam.Clear, 0)
			}
		}
		l.run(3*time.Second, quiet+16)
		if v := l.detector.Verdict(); v.State != jam.Jammed {
			t.Errorf("1 dB every %v: %+v", perDB, v)
		}
	}
}

func TestTheFloorCannotLockUp(t *testing.T) {
	t.Run("a glitch of low readings", func(t *testing.T) {
		l := settled(unknownRadio)
		l.run(3*time.Second, -160)
		l.hold(10*time.Second, off)
		l.want(t, jam.Clear, 0)
	})
	t.Run("a stored floor that no such radio has", func(t *testing.T) {
		env := loraRadio
		env.Floor = -150
		settled(env).want(t, jam.Clear, 0)
	})
	for _, c := range []struct {
		over           hal.DBm
		jammed, learnt time.Duration
	}{{6, 9 * time.Minute, 4 * time.Minute}, {20, 70 * time.Hour, 4 * time.Hour}} {
		t.Run(fmt.Sprint("a lasting rise of ", float64(c.over)), func(t *testing.T) {
			l := settled(loraRadio)
			l.period = 10 * ms
			for range 100 {
				l.run(c.jammed/100, quiet+c.over)
			}
			l.want(t, jam.Jammed, 1)
			for range 100 {
				l.run(c.learnt/100, quiet+c.over)
			}
			l.want(t, jam.Clear, 1)
		})
	}
}

func TestOnlyChannelsTogetherNameASweep(t *testing.T) {
	const channels, dwell = 8, 2 * time.Second
	for kind, covered := range map[jam.Kind]func(step, channel int) bool{
		jam.Sweep: func(step, channel int) bool { return (channel-step%channels+channels)%channels < 4 },
		jam.Pulse: func(step, _ int) bool { return step%8 < 4 },
	} {
		env := loraRadio
		env.Band = new(jam.Band)
		var band []*listener
		for range channels {
			band = append(band, settled(env))
		}
		for step := range 8*8 + 3 {
			for range dwell / (100 * ms) {
				for channel, l := range band {
					if covered(step, channel) {
						l.run(100*ms, quiet+30)
					} else {
						l.run(100*ms, quiet)
					}
				}
			}
		}
		if v := band[1].detector.Verdict(); v.Kind != kind {
			t.Errorf("got %+v, want %s", v, kind)
		}
	}
}

// exchange plays one frame 20 dB over the floor under another signal, and then a quiet second.
func (l *listener) exchange(fate jam.Fate, under hal.DBm) {
	l.Add(jam.Run{Level: max(quiet+20, under), Receiving: true, Samples: 25, Period: ms})
	l.detector.Observed(jam.Frame{Fate: fate, Margin: (quiet + 20).Over(loraRadio.Profile.Sensitivity())})
	l.hold(time.Second, off)
}

func TestReactiveNeedsFramesThatAreDrowned(t *testing.T) {
	l := settled(loraRadio)
	for range 30 {
		l.exchange(jam.Damaged, quiet+23) // a collision
		l.exchange(jam.Unanswered, off)   // a neighbour that has gone
	}
	l.want(t, jam.Clear, 0)
	for range 5 {
		l.exchange(jam.Heard, off)
		l.exchange(jam.Damaged, quiet+40)
	}
	if l.want(t, jam.Jammed, 1); l.Alarms[0].Kind != jam.Reactive || !near(l.Alarms[0].Level, quiet+40, 1) {
		t.Errorf("%+v", l.Alarms)
	}
	for range 60 {
		l.exchange(jam.Answered, off)
	}
	l.want(t, jam.Clear, 1)
}

func TestSamplingIsFastOnlyWhileInDoubt(t *testing.T) {
	l := settled(loraRadio)
	l.period = 10 * ms
	for _, step := range []struct {
		length     time.Duration
		level      hal.DBm
		suspicious bool
	}{{time.Second, off, false}, {100 * ms, quiet + 10, true}, {10 * time.Second, quiet + 10, false}, {50 * ms, off, true}, {time.Minute, off, false}} {
		if l.hold(step.length, step.level); l.detector.Suspicious() != step.suspicious {
			t.Errorf("after %+v: %+v", step, l.detector.Verdict())
		}
	}
}

func TestARunIsJudgedLikeItsSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, single := listen(jam.NewAdaptive(loraRadio)), listen(jam.NewAdaptive(loraRadio))
		level := quiet + hal.DBm(rapid.IntRange(10, 70).Draw(t, "over"))
		length := rapid.SampledFrom([]time.Duration{50, 2000, 3900, 4400, 9000}).Draw(t, "length") * ms
		for _, part := range []struct {
			length time.Duration
			level  hal.DBm
		}{{5 * time.Second, quiet}, {5 * time.Second, quiet}, {length, level}} {
			whole.run(part.length, part.level)
			for range part.length / ms {
				single.run(ms, part.level)
			}
		}
		if len(whole.Alarms) != len(single.Alarms) {
			t.Fatalf("%+v, but sample by sample %+v", whole.Alarms, single.Alarms)
		}
	})
}

func TestNoInputUpsetsADetector(t *testing.T) {
	levels := rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1), -300, -112, -111, -105, -90, -40, 100, math.Inf(1)})
	rapid.Check(t, func(t *rapid.T) {
		build, _ := jam.Detectors.Configure(rapid.SampledFrom(jam.Detectors.Names()).Draw(t, "method"), nil)
		d := build(rapid.SampledFrom([]jam.Env{unknownRadio, loraRadio}).Draw(t, "radio"))
		for range 200 {
			d.Sampled(jam.Run{
				Level: hal.DBm(levels.Draw(t, "level")), Receiving: rapid.Bool().Draw(t, "receiving"),
				Samples: rapid.SampledFrom([]int{0, 1, 5, 600, 1 << 30}).Draw(t, "samples"),
				Period:  rapid.SampledFrom([]time.Duration{0, time.Microsecond, ms, 10 * ms}).Draw(t, "period"),
			})
			d.Observed(jam.Frame{Fate: jam.Fate(rapid.IntRange(0, 5).Draw(t, "fate")), Margin: hal.DB(levels.Draw(t, "margin"))})
			v := d.Verdict()
			if !(v.Duty >= 0 && v.Duty <= 1.001) || v.State == jam.Jammed && !near(v.Level, 0, 500) {
				t.Fatalf("%+v", v)
			}
		}
	})
}

func TestAdaptiveIsSmallAndAllocatesNothing(t *testing.T) {
	d := jam.NewAdaptive(loraRadio)
	if size := reflect.TypeOf(d).Elem().Size(); size > 1280 {
		t.Errorf("%d bytes", size)
	}
	allocations := testing.AllocsPerRun(10, func() {
		for i := range 20_000 {
			d.Sampled(jam.Run{Level: quiet + hal.DBm(i/10_000*30), Samples: 1, Period: ms})
			d.Observed(jam.Frame{Fate: jam.Fate(i % 6)})
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkAdaptive(b *testing.B) {
	for _, samples := range []int{1, 1_000_000} {
		b.Run(fmt.Sprint("runs of ", samples), func(b *testing.B) {
			d := jam.NewAdaptive(loraRadio)
			for i := 0; b.Loop(); i++ {
				d.Sampled(jam.Run{Level: quiet + hal.DBm(i*7%3*9), Samples: samples, Period: time.Microsecond})
			}
		})
	}
}
