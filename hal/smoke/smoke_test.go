package smoke_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/smoke"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// pair is two boards in a band with a duty cycle of 1%.
type pair struct {
	bench  *virtual.Bench
	ports  []*virtual.BenchPort
	radios [2]hal.Radio
	setup  hal.Setup
}

func newPair(profile hal.Profile) *pair {
	p := &pair{bench: virtual.NewBench(profile), setup: hal.Setup{Profile: profile, Channel: 868_300 * hal.KHz, Power: 14}}
	p.ports = p.bench.Line(2)
	for i, port := range p.ports {
		p.radios[i] = virtual.NewRadio(port, p.setup)
	}
	return p
}

// run starts the second side later than the first, and checks that each keeps to its duty cycle.
func (p *pair) run(t *testing.T, later time.Duration) (results [2]smoke.Result) {
	var both sync.WaitGroup
	for i := range results {
		both.Go(func() {
			time.Sleep(time.Duration(i) * later)
			region, _ := hal.RegionNamed("EU868")
			limiter, err := hal.NewLimiter(region, hal.Emission{Profile: p.setup.Profile, Channels: []hal.Hertz{p.setup.Channel}})
			if err != nil {
				t.Error(err)
				return
			}
			began := time.Now()
			test := smoke.Test{Radio: p.radios[i], Setup: p.setup, Limiter: limiter, Wait: 2 * time.Minute, Progress: func(string) {}}
			if results[i], err = test.Run(t.Context()); err != nil {
				t.Error(err)
			}
			if sent, took := p.ports[i].Sent().Airtime, time.Since(began); sent > took/100 {
				t.Errorf("it was on the air for %v of %v", sent, took)
			}
		})
	}
	both.Wait()
	return results
}

func TestTwoGoodBoardsPass(t *testing.T) {
	for _, profile := range []hal.Profile{hal.LoRaProfile(7, 250*hal.KHz), hal.FSKProfile(50 * hal.Kbps)} {
		for _, later := range []time.Duration{0, 40 * time.Second} {
			synctest.Test(t, func(t *testing.T) {
				for _, r := range newPair(profile).run(t, later) {
					if r.Verdict() != nil || *r.Level != 14-70 || r.Floor == nil {
						t.Errorf("%s, %v apart: %+v", profile.Modem, later, r)
					}
				}
			})
		}
	}
}

// corrupting is a radio on bad wires.
type corrupting struct{ hal.Radio }

func (c corrupting) Transmit(ctx context.Context, frame []byte) error {
	if len(frame) > 100 {
		frame[100] ^= 1
	}
	return c.Radio.Transmit(ctx, frame)
}

func TestVerdictNamesTheTrouble(t *testing.T) {
	for want, spoil := range map[string]func(*pair){
		"was not heard":  func(p *pair) { p.bench.SetLoss(p.ports[0], p.ports[1], virtual.OutOfRange) },
		"is not heard":   func(p *pair) { p.ports[1].Jam(-40) },
		"frames changed": func(p *pair) { p.radios[1] = corrupting{p.radios[1]} },
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newPair(hal.FSKProfile(100 * hal.Kbps))
			spoil(p)
			results := p.run(t, time.Second)
			if err := results[0].Verdict(); err == nil || !strings.Contains(err.Error(), want) || results[1].Verdict() == nil {
				t.Errorf("got %v and %v, want %q", err, results[1].Verdict(), want)
			}
		})
	}
}
