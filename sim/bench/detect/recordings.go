package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/trace"
	"github.com/dipper-radio/dipper/hal"
)

// Every onset comes after this many clean samples, or up to three times as many.
const cleanSamples = 5000

// site is a benign recording, with the thresholds that suit it.
type site struct {
	levels []hal.DBm
	floor  hal.DBm // the 10th percentile

	threshold hal.DBm // 3 dB over the loudest mean of 128 samples
}

// recordings are the public traces. Jammers are added only to the second half of each site,
// since the first halves served for tuning.
type recordings struct {
	sites              []*site
	jammersSite        *site
	constant, periodic []hal.DBm
	constantMedian     hal.DBm
}

func loadRecordings(dir string) (*recordings, error) {
	var all [][]hal.DBm
	for _, name := range []string{
		"tossim-noise/casino-lab", "tossim-noise/meyer-heavy", "hussain-jamming/normal_channel",
		"hussain-jamming/constant_jammer", "hussain-jamming/periodic_jammer",
	} {
		recorded, err := trace.Load(filepath.Join(dir, name+".txt.gz"))
		if err != nil {
			return nil, err
		}
		all = append(all, recorded.Levels)
	}
	r := &recordings{constant: all[3], periodic: all[4], constantMedian: quantile(all[3], 0.5)}
	for _, levels := range all[:3] {
		r.sites = append(r.sites, newSite(levels))
	}
	r.jammersSite = r.sites[2]
	return r, nil
}

func newSite(levels []hal.DBm) *site {
	const window = 128
	var sum hal.DBm
	loudest := hal.DBm(math.Inf(-1))
	for i, level := range levels {
		if sum += level; i >= window {
			sum -= levels[i-window]
			loudest = max(loudest, sum/window)
		}
	}
	return &site{levels: levels, floor: quantile(levels, 0.1), threshold: loudest.Plus(3)}
}

func quantile[T hal.DBm | int | time.Duration](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1))]
}

// detector gives each baseline its best setting for the site, and adaptive nothing.
func (s *site) detector(method string) jam.Detector {
	env := jam.Env{Floor: hal.UnknownLevel()}
	switch method {
	case "threshold":
		return jam.NewThreshold(jam.ThresholdSettings{Level: &s.threshold}, env)
	case "openthread":
		return jam.NewOpenThread(jam.OpenThreadSettings{Level: new(s.floor.Plus(8)), Window: 16 * time.Second, Busy: 8 * time.Second}, env)
	default:
		return jam.NewAdaptive(env)
	}
}

func sample(level hal.DBm, period time.Duration) jam.Run {
	return jam.Run{Level: level, Samples: 1, Period: period}
}

// falseAlarms counts alarms on every site, with its levels shifted and one sample in so many kept.
func (r *recordings) falseAlarms(method string, shifts []hal.DB, thinning int) (alarms int) {
	for _, s := range r.sites {
		for _, shift := range shifts {
			for phase := range thinning {
				log := jam.NewLog(s.detector(method))
				for i := phase; i < len(s.levels); i += thinning {
					log.Add(sample(s.levels[i].Plus(shift), time.Duration(thinning)*time.Millisecond))
				}
				alarms += len(log.Alarms)
			}
		}
	}
	return alarms
}

// falseAlarmsAfterBoot counts alarms in the first half minute after boots all over every site.
func (r *recordings) falseAlarmsAfterBoot(method string, boots int) (alarms int) {
	const samples = 30_000
	for _, s := range r.sites {
		for boot := range boots {
			log := jam.NewLog(s.detector(method))
			for _, level := range s.levels[boot*((len(s.levels)-samples)/boots):][:samples] {
				log.Add(sample(level, time.Millisecond))
			}
			alarms += len(log.Alarms)
		}
	}
	return alarms
}

// attack gives the reading so many samples into a jammer's recording, over a site's own.
type attack func(s *site, noise hal.DBm, at int) hal.DBm

func spliced(jammer []hal.DBm) attack {
	return func(_ *site, _ hal.DBm, at int) hal.DBm { return jammer[at%len(jammer)] }
}

// attenuated puts the constant jammer's median so far over the floor.
func (r *recordings) attenuated(over hal.DB) attack {
	return func(s *site, noise hal.DBm, at int) hal.DBm {
		jammer := s.floor.Plus(over + r.constant[at%len(r.constant)].Over(r.constantMedian))
		return (noise.Milliwatts() + jammer.Milliwatts()).DBm()
	}
}

// outcome is how a detector did over many onsets.
type outcome[Delay int | time.Duration] struct {
	trials int
	delays []Delay // of those caught in time
	named  int     // gave one unbroken alarm of the right kind
}

func (o outcome[Delay]) caught() float64 { return float64(len(o.delays)) / float64(o.trials) }

func (o outcome[Delay]) String() string {
	if len(o.delays) == 0 {
		return "0%"
	}
	return fmt.Sprintf("%.0f%%, median %v", math.Floor(100*o.caught()), quantile(o.delays, 0.5))
}

// onsets starts an attack at random moments, and follows each for so many samples.
func onsets(method string, sites []*site, jammer attack, kind jam.Kind, within, trials int) (o outcome[int]) {
	random := rand.New(rand.NewPCG(1, 0))
	for trial := range trials {
		s := sites[trial%len(sites)]
		lead, half := cleanSamples+random.IntN(2*cleanSamples), len(s.levels)/2
		levels := s.levels[half+random.IntN(half-lead-within):][:lead+within]
		offset := random.IntN(1 << 20)

		log := jam.NewLog(s.detector(method))
		for i, level := range levels {
			if i >= lead {
				level = jammer(s, level, offset+i)
			}
			log.Add(sample(level, time.Millisecond))
		}
		o.trials++
		if len(log.Alarms) == 0 || log.Alarms[0].Start < int64(lead) {
			continue
		}
		first := log.Alarms[0]
		o.delays = append(o.delays, int(first.Start)-lead+1)
		if first.End == nil && first.Kind == kind {
			o.named++
		}
	}
	return o
}

// cost is the time and the allocations for one sample and its verdict. The time is the 5th
// percentile over short batches, which leaves out those that another program slowed.
func (r *recordings) cost(method string) (time.Duration, float64) {
	const batch = 10_000
	var times []time.Duration
	var allocations float64
	for _, s := range r.sites {
		detector := s.detector(method)
		feed := func(levels []hal.DBm) {
			for _, level := range levels {
				detector.Sampled(jam.Run{Level: level, Samples: 1, Period: time.Millisecond})
				detector.Verdict()
			}
		}
		for levels := range slices.Chunk(slices.Repeat(s.levels, 10), batch) {
			start := time.Now()
			feed(levels)
			times = append(times, time.Since(start)/time.Duration(len(levels)))
		}
		allocations += testing.AllocsPerRun(1, func() { feed(s.levels) })
	}
	return quantile(times, 0.05), allocations
}
