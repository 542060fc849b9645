package jam_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

const (
	ms    = time.Millisecond
	quiet = hal.DBm(-111)
	off   = hal.DBm(-200)
)

var (
	unknownRadio = jam.Env{Floor: hal.UnknownLevel()}
	loraRadio    = jam.Env{Profile: hal.LoRaProfile(7, 500*hal.KHz), Floor: hal.UnknownLevel()}
)

// listener plays signals, over a little noise, to a detector.
type listener struct {
	*jam.Log
	detector jam.Detector
	random   *rand.Rand
	period   time.Duration
}

func listen(detector jam.Detector) *listener {
	return &listener{jam.NewLog(detector), detector, rand.New(rand.NewPCG(1, 1)), ms}
}

func (l *listener) play(length time.Duration, signal func(at time.Duration) hal.DBm) {
	for at := time.Duration(0); at < length; at += l.period {
		noise := quiet + hal.DBm(l.random.NormFloat64()/2)
		level := (noise.Milliwatts() + signal(at).Milliwatts()).DBm()
		l.Add(jam.Run{Level: hal.DBm(math.Round(float64(level))), Samples: 1, Period: l.period})
	}
}

func (l *listener) hold(length time.Duration, level hal.DBm) {
	l.play(length, func(time.Duration) hal.DBm { return level })
}

// run hands over a long stretch at once, as the simulator does.
func (l *listener) run(length time.Duration, level hal.DBm) {
	l.Add(jam.Run{Level: level, Samples: int(length / l.period), Period: l.period})
}

func pulses(level hal.DBm, on, period time.Duration) func(time.Duration) hal.DBm {
	return func(at time.Duration) hal.DBm {
		if at%period < on {
			return level
		}
		return off
	}
}

func (l *listener) want(t *testing.T, state jam.State, alarms int) {
	t.Helper()
	if v := l.detector.Verdict(); v.State != state || len(l.Alarms) != alarms {
		t.Fatalf("got %+v with alarms %+v, want %s with %d", v, l.Alarms, state, alarms)
	}
}

func near[T ~float64](a, b, tolerance T) bool { return max(a-b, b-a) <= tolerance }
