package agent_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/agenttest"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
)

// device is a radio's surroundings, which can be broken and watched.
type device struct {
	broken                     atomic.Value // the name of the call that fails
	attempts, unclosed, senses atomic.Int64
	receiving                  atomic.Bool
}

func plug(node *agenttest.Node, broken string) *device {
	d, open := &device{}, node.Config.Open
	d.broken.Store(broken)
	node.Config.Open = func() (hal.Radio, error) {
		d.attempts.Add(1)
		if err := d.fault("open"); err != nil {
			return nil, err
		}
		d.unclosed.Add(1)
		radio, err := open()
		return fragile{radio, d}, err
	}
	return d
}

func (d *device) fault(call string) error {
	switch d.broken.Load() {
	case call, "everything":
		return errors.New(call + " failed")
	case "permissions":
		return &hal.SetupError{Problem: "permission denied"}
	}
	return nil
}

type fragile struct {
	hal.Radio
	*device
}

func (f fragile) Transmit(ctx context.Context, frame []byte) error {
	return errors.Join(f.Radio.Transmit(ctx, frame), f.fault("transmit"))
}

func (f fragile) Receive(wait time.Duration) (hal.Reception, bool, error) {
	if err := f.fault("receive"); err != nil {
		return hal.Reception{}, false, err
	}
	return f.Radio.Receive(wait)
}

func (f fragile) Sense() (hal.Reading, error) {
	f.senses.Add(1)
	reading, err := f.Radio.Sense()
	reading.Receiving = reading.Receiving || f.receiving.Load()
	return reading, errors.Join(err, f.fault("sense"))
}

func (f fragile) Close() error {
	f.unclosed.Add(-1)
	return f.Radio.Close()
}

func TestRadioFaultIsReportedAndOutlasted(t *testing.T) {
	for _, broken := range []string{"transmit", "receive", "sense", "everything", "permissions", "open"} {
		t.Run(broken, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				nodes := agenttest.Line(t, 2, agenttest.Settings())
				node, d := nodes[0], plug(nodes[0], "")
				if broken == "open" {
					d.broken.Store(broken) // absent from the start
				}
				node.Start()
				nodes[1].Start()
				time.Sleep(10 * time.Second)

				d.broken.Store(broken)
				before := d.attempts.Load()
				_, _ = node.Offer(mesh.Message{To: 2, Port: 9})
				time.Sleep(20 * time.Second)
				if attempts := d.attempts.Load() - before; attempts == 0 || attempts > 45 {
					t.Errorf("%d attempts to open in 20s", attempts)
				}

				d.broken.Store("")
				time.Sleep(time.Second)
				if radio := node.Radio(); radio.Fault != nil || radio.Faults == 0 || radio.Power != 14 {
					t.Errorf("a second after the fault the radio is %+v", radio)
				}
				carry(t, node, nodes[1])
				states := map[jam.State]bool{}
				for _, channel := range agenttest.Events[*event.Channel](node) {
					states[channel.State] = true
				}
				if !states[jam.RadioFault] || states[jam.Jammed] || node.Stats().State != jam.Clear {
					t.Errorf("reported %v, and ended %s", states, node.Stats().State)
				}
				if node.Close(); d.unclosed.Load() != 0 {
					t.Errorf("%d radios were left awake", d.unclosed.Load())
				}
			})
		})
	}
}

func TestSetupErrorStopsTheStart(t *testing.T) {
	node := agenttest.Line(t, 1, agenttest.Settings())[0]
	plug(node, "permissions")
	_, err := agent.Start(node.Config)
	if _, ok := errors.AsType[*hal.SetupError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestChannelIsSampledAndAJammerReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := agenttest.Line(t, 1, agenttest.Settings())[0]
		d := plug(node, "")
		node.Start()
		time.Sleep(time.Minute)
		var period time.Duration
		node.Do(func(_ time.Duration, core *mesh.Node) { period = core.SamplePeriod() })
		before := d.senses.Load()
		time.Sleep(10 * time.Second)
		if got, want := d.senses.Load()-before, int64(10*time.Second/period); got < want*95/100 || got > want*105/100 {
			t.Errorf("%d samples where the node asked for %d", got, want)
		}
		node.Port.Jam(-60)
		time.Sleep(5 * time.Second)
		if state := node.Stats().State; state != jam.Jammed {
			t.Errorf("beside a jammer the channel is %s", state)
		}
	})
}

func TestCarrierSenseHoldsBackTransmissions(t *testing.T) {
	firstFrame := func(receiving bool) (at time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			node := agenttest.Line(t, 1, agenttest.Settings())[0]
			plug(node, "").receiving.Store(receiving)
			for node.Start(); node.Port.Sent().Packets == 0 && at < time.Minute; at = node.Now() {
				time.Sleep(time.Millisecond)
			}
		})
		return at
	}
	if busy, free := firstFrame(true), firstFrame(false); busy < free+100*time.Millisecond {
		t.Errorf("the first frame went after %v on a busy channel and %v on a free one", busy, free)
	}
}
