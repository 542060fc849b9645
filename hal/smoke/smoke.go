// Package smoke tests two radios against each other, below the mesh. Both sides run the same
// code: they find each other, and then one sends probes of several sizes that the other echoes.
package smoke

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Probes is how many round trips a test tries.
const Probes = 12

// enough of them must succeed. That allows for other users of the band, but not for losing
// every probe of one size.
const enough = 9

// Test is one side of a test.
type Test struct {
	Radio   hal.Radio
	Setup   hal.Setup
	Limiter *hal.Limiter  // a fresh one; every transmission waits for it
	Wait    time.Duration // for the other side to appear

	Progress func(text string)
}

// Result is what one side saw. A level that the radio cannot measure is nil.
type Result struct {
	Floor   *hal.DBm `json:"floor_dbm,omitempty"`
	Found   bool     `json:"found"`
	Probes  int      `json:"probes"`
	Echoed  int      `json:"echoed"`
	Level   *hal.DBm `json:"level_dbm,omitempty"` // of the other side's frames
	Damaged int      `json:"damaged"`             // refused by the radio's own check
	Corrupt int      `json:"corrupt"`             // let through, though changed
}

// Verdict returns nil if the radios work together, and otherwise what to look at.
func (r Result) Verdict() error {
	switch {
	case r.Corrupt > 0:
		return fmt.Errorf("%d frames changed between a chip and its host; shorten the wires and check the supplies", r.Corrupt)
	case !r.Found:
		return errors.New("the other board was not heard; run the test there too, with the same radio settings, and check both antennas")
	case r.Echoed == 0:
		return errors.New("this board hears the other but is not heard by it; check this one's supply, and the other's noise floor")
	case r.Echoed < enough:
		return fmt.Errorf("only %d of %d round trips succeeded; put the boards 2 to 10 m apart, check their supplies, or try another channel", r.Echoed, r.Probes)
	default:
		return nil
	}
}

// run is a test under way.
type run struct {
	Test
	Result
	began    time.Time
	id, peer uint32
	levels   []hal.DBm
}

// Run carries out the test. An error is the radio's or the context's; see also [Result.Verdict].
func (t Test) Run(ctx context.Context) (Result, error) {
	r := &run{Test: t, Probes: Probes, began: time.Now(), id: rand.Uint32() | 1}
	err := r.measureFloor(ctx)
	if err == nil {
		err = r.converse(ctx)
	}
	r.Level = median(r.levels)
	return r.Result, err
}

func (r *run) measureFloor(ctx context.Context) error {
	var levels []hal.DBm
	can := r.Radio.Capabilities()
	for end := time.Now().Add(200*time.Millisecond + 2*can.LevelEvery); time.Now().Before(end) && ctx.Err() == nil; {
		_, reading, err := r.listen(end)
		if err != nil {
			return err
		}
		if reading.Level.Known() && !can.OneBit {
			levels = append(levels, reading.Level)
		}
	}
	r.Floor = median(levels)
	return ctx.Err()
}

// converse says hello until it hears the other side. The lower id then calls, and the higher answers.
func (r *run) converse(ctx context.Context) error {
	r.Progress("looking for the other board")
	for end := time.Now().Add(r.Wait); time.Now().Before(end); {
		if err := r.send(ctx, header{Kind: hello}, shortest); err != nil {
			return err
		}
		// Saying hello leaves most of the duty cycle for the test itself.
		pause := max(time.Second, 3*r.timeFor(shortest))
		h, size, err := r.await(ctx, pause/2+rand.N(pause), func(h header) bool { return h.Kind == hello || h.Kind == probe && h.To == r.id })
		switch {
		case err != nil:
			return err
		case size == 0:
			continue
		}
		r.Found, r.peer = true, h.From
		if h.Kind == probe {
			return r.answer(ctx, h, size)
		}
		if r.id < r.peer {
			return r.call(ctx)
		}
	}
	return nil
}

// sizeOf takes turns between one packet, a few, and the most that the band allows.
func (r *run) sizeOf(number uint8) int {
	return [...]int{r.Limiter.MaxFrame(), shortest, 64}[number%3]
}

func (r *run) call(ctx context.Context) error {
	for number := uint8(1); number <= Probes; number++ {
		size := r.sizeOf(number)
		if err := r.send(ctx, header{Kind: probe, Number: number}, size); err != nil {
			return err
		}
		patience := r.timeFor(size) + r.timeFor(shortest) // the other side may have a hello to pay for first
		_, got, err := r.await(ctx, patience, func(h header) bool { return h.Kind == echo && h.To == r.id && h.Number == number })
		if err != nil {
			return err
		}
		outcome := "lost"
		if got == size {
			r.Echoed, outcome = r.Echoed+1, "echoed"
		}
		r.Progress(fmt.Sprintf("probe %d of %d, %d bytes: %s", number, Probes, size, outcome))
	}
	for range 3 { // nothing confirms it
		if err := r.send(ctx, header{Kind: done, Number: Probes + 1}, shortest); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) answer(ctx context.Context, h header, size int) (err error) {
	for size > 0 {
		if r.Echoed = int(min(h.Echoed, Probes)); h.Number > Probes {
			return nil
		}
		r.Progress(fmt.Sprintf("probe %d of %d, %d bytes: heard", h.Number, Probes, size))
		last := h.Number
		if err := r.send(ctx, header{Kind: echo, Number: last}, min(size, r.Limiter.MaxFrame())); err != nil {
			return err
		}
		// Each probe that is left may be lost, and cost the caller its airtime and a wait.
		patience := time.Duration(3*(Probes+1-last)) * r.timeFor(r.Limiter.MaxFrame())
		h, size, err = r.await(ctx, patience, func(h header) bool { return h.To == r.id && h.Number > last })
	}
	return err
}

// timeFor is the longest that a board needs to earn the airtime of a frame and send it.
func (r *run) timeFor(size int) time.Duration {
	p := &r.Setup.Profile
	earning := time.Duration(float64(p.Airtime(size)) / r.Limiter.Share(r.Setup.Channel))
	return earning + p.AccessDelay() + p.SendTime(size) + 10*p.Slack
}

func (r *run) send(ctx context.Context, h header, size int) error {
	h.From, h.To, h.Echoed = r.id, r.peer, uint8(r.Echoed)
	airtime := r.Setup.Profile.Airtime(size)
	now := time.Since(r.began)
	allowed := r.Limiter.Earliest(now, r.Setup.Channel, airtime, hal.Urgent)
	if allowed == hal.Never {
		return fmt.Errorf("the band's rules never allow a frame of %d bytes", size)
	}
	// The slack lets the other side, which may just have sent, listen again.
	if err := hal.Sleep(ctx, max(allowed-now, r.Setup.Profile.Slack)); err != nil {
		return err
	}
	r.Limiter.Spend(time.Since(r.began), r.Setup.Channel, airtime)
	return r.Radio.Transmit(ctx, h.frame(size))
}

// await returns the next wanted frame's header and size, which is zero if none comes in time.
func (r *run) await(ctx context.Context, limit time.Duration, wanted func(header) bool) (header, int, error) {
	for end := time.Now().Add(limit); time.Now().Before(end) && ctx.Err() == nil; {
		got, _, err := r.listen(end)
		if err != nil {
			return header{}, 0, err
		}
		switch h, ours, intact := parse(got.Frame); {
		case got.Damaged:
			r.Damaged++
		case ours && !intact:
			r.Corrupt++
		case ours && wanted(h):
			if got.Level.Known() {
				r.levels = append(r.levels, got.Level)
			}
			return h, len(got.Frame), nil
		}
	}
	return header{}, 0, ctx.Err()
}

// listen samples the channel and receives for a moment, as an agent does.
func (r *run) listen(until time.Time) (got hal.Reception, reading hal.Reading, err error) {
	if reading, err = r.Radio.Sense(); err == nil {
		got, _, err = r.Radio.Receive(min(max(0, time.Until(until)), 10*time.Millisecond))
	}
	return got, reading, err
}

func median(levels []hal.DBm) *hal.DBm {
	if len(levels) == 0 {
		return nil
	}
	slices.Sort(levels)
	return &levels[len(levels)/2]
}
