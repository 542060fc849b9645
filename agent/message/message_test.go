package message_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent/agenttest"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/message"
	"github.com/dipper-radio/dipper/hal"
)

type station struct {
	*message.Service
	node *agenttest.Node
	t    *testing.T
}

func boot(t *testing.T, node *agenttest.Node) station {
	s := station{message.Start(node.Start()), node, t}
	t.Cleanup(s.Close)
	return s
}

func line(t *testing.T, n int, settings *config.Settings) (stations []station) {
	for _, node := range agenttest.Line(t, n, settings) {
		stations = append(stations, boot(t, node))
	}
	return stations
}

func (s station) submit(to frame.NodeID, data []byte) string {
	s.t.Helper()
	report, err := s.Submit(s.t.Context(), message.Message{To: to, Data: data})
	if err != nil || report.State != message.Queued {
		s.t.Fatalf("got %v, %v", report, err)
	}
	return report.ID
}

func (s station) final(id string) message.Report {
	s.t.Helper()
	report, err := s.Await(s.t.Context(), id, message.State.Final)
	if err != nil {
		s.t.Fatal(err)
	}
	return report
}

func (s station) expect(id string, state message.State, reason event.Reason) {
	s.t.Helper()
	if report := s.final(id); report.State != state || report.Reason != reason {
		s.t.Errorf("got %v, want %s %s", report, state, reason)
	}
}

func (s station) unread() (all [][]byte) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Millisecond)
	defer cancel()
	for m, err := range s.Listen(ctx) {
		if err != nil {
			break
		}
		all = append(all, m.Data)
	}
	return all
}

func random(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func TestEverySizeArrivesWholeAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := line(t, 3, agenttest.Settings())
		sizes := []int{0, 1, 121, 122, 968, message.MaxSize}
		var ids []string
		for _, size := range sizes {
			ids = append(ids, s[0].submit(3, random(1, size)))
		}
		for _, id := range ids {
			s[0].expect(id, message.Confirmed, "")
		}
		got := s[2].unread()
		for i, size := range sizes {
			if len(got) != len(sizes) || !bytes.Equal(got[i], random(1, size)) {
				t.Fatalf("%d messages arrived, and not the one of %d bytes in its place", len(got), size)
			}
		}
	})
}

func TestFloodedFragmentsAreConfirmedThoughNoHopAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings := agenttest.Settings()
		settings.Routing = "flood"
		s := line(t, 3, settings)
		time.Sleep(10 * time.Second)
		s[0].expect(s[0].submit(3, random(1, 1200)), message.Confirmed, "")
	})
}

func TestLongMessageWaitsForAirtime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings := agenttest.Settings()
		settings.Radio.Region, settings.Radio.Bandwidth, settings.Radio.Channels = "EU868", 125*hal.KHz, []hal.Hertz{868_100 * hal.KHz}
		s := line(t, 2, settings)
		s[0].expect(s[0].submit(2, random(1, 600)), message.Confirmed, "")
	})
}

func TestDestinationThatRestartsMidwayGetsAllOfIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := line(t, 2, agenttest.Settings())
		id := s[0].submit(2, random(1, message.MaxSize))
		for len(agenttest.Events[*event.Delivered](s[1].node)) < 20 {
			time.Sleep(10 * time.Millisecond)
		}
		s[1].node.Close()
		again := boot(t, s[1].node)
		s[0].expect(id, message.Confirmed, "")
		if got := again.unread(); len(got) != 1 || !bytes.Equal(got[0], random(1, message.MaxSize)) {
			t.Errorf("%d messages arrived, or not the one sent", len(got))
		}
	})
}

func TestAbsentNodeFailsAndAFullQueuePushesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := line(t, 2, agenttest.Settings())
		hurried, cancel := context.WithCancel(t.Context())
		cancel()
		var ids []string
		for range 16 {
			ids = append(ids, s[0].submit(9, nil))
		}
		if _, err := s[0].Submit(hurried, message.Message{To: 9}); !errors.Is(err, mesh.ErrQueueFull) {
			t.Errorf("the 17th gave %v", err)
		}
		s[0].expect(s[0].submit(2, nil), message.Confirmed, "") // other destinations are not held up
		patient := s[0].submit(9, nil)
		for _, id := range ids {
			s[0].expect(id, message.Failed, event.NoRoute)
		}
		if took := s[0].final(ids[15]).Elapsed; took > 35 {
			t.Errorf("the last of the queue failed after %vs", took)
		}
		time.Sleep(time.Second)
		s[0].Close()
		s[0].expect(patient, message.Unknown, message.Stopped)
	})
}

func TestNoReceiptIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := agenttest.Line(t, 2, agenttest.Settings())
		nodes[1].Start() // takes packets, and confirms nothing
		s := boot(t, nodes[0])
		id := s.submit(2, []byte("short"))
		if report, _ := s.Await(t.Context(), id, func(state message.State) bool { return state != message.Queued }); report.State != message.Relayed {
			t.Errorf("got %v", report)
		}
		s.expect(id, message.Unknown, message.NoReceipt)
		// Most of a long one is never sent, so it has certainly failed.
		s.expect(s.submit(2, random(1, message.MaxSize)), message.Failed, message.NoReceipt)
	})
}

func TestFullInboxPushesBackOnTheSender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := line(t, 2, agenttest.Settings())
		for range message.InboxSize {
			s[0].expect(s[0].submit(2, nil), message.Confirmed, "")
		}
		s[0].expect(s[0].submit(2, []byte("refused")), message.Failed, message.InboxFull)
		id := s[0].submit(2, []byte("delayed"))
		time.Sleep(3 * time.Second)
		stalled := s[1].Listen(t.Context())
		if got := len(s[1].unread()); got != message.InboxSize {
			t.Errorf("%d were waiting", got)
		}
		s[0].expect(id, message.Confirmed, "")
		if got := s[1].unread(); len(got) != 1 || string(got[0]) != "delayed" {
			t.Errorf("then came %q", got)
		}
		for _, err := range stalled {
			if !errors.Is(err, message.ErrOverrun) {
				t.Fatalf("a listener that missed a message got %v", err)
			}
		}
	})
}

// Whatever the links do, confirmed means delivered once and failed means never delivered.
func TestStatusIsHonestOnLinksThatComeAndGo(t *testing.T) {
	outcomes := map[message.State]int{}
	for seed := range uint64(3) {
		synctest.Test(t, func(t *testing.T) {
			s, dice := line(t, 3, agenttest.Settings()), rand.New(rand.NewPCG(seed, 0))
			weather, stop := context.WithCancel(t.Context())
			defer stop()
			go func() {
				for weather.Err() == nil {
					link := dice.IntN(2)
					for _, loss := range []hal.DB{200, 70} {
						s[0].node.Bench.SetLoss(s[link].node.Port, s[link+1].node.Port, loss)
						_ = hal.Sleep(weather, time.Duration(dice.ExpFloat64()*float64(4*time.Second)))
					}
				}
			}()
			var reports []message.Report
			for i := range byte(20) {
				queued, err := s[0].Submit(t.Context(), message.Message{To: 3, Data: random(i, 20+200*int(i)), Patience: 4 * time.Second})
				if err != nil {
					t.Fatal(err)
				}
				reports = append(reports, s[0].final(queued.ID))
			}
			stop()
			time.Sleep(time.Minute)
			arrived := map[string]int{}
			for _, data := range s[2].unread() {
				arrived[string(data)]++
			}
			for i, report := range reports {
				sent := string(random(byte(i), report.Bytes))
				times := arrived[sent]
				delete(arrived, sent)
				if times > 1 || report.State == message.Confirmed && times == 0 || report.State == message.Failed && times == 1 {
					t.Errorf("seed %d: arrived %d times, but %v", seed, times, report)
				}
				outcomes[report.State]++
			}
			if len(arrived) > 0 {
				t.Errorf("seed %d: %d messages arrived that nobody sent", seed, len(arrived))
			}
		})
	}
	if len(outcomes) != 3 {
		t.Errorf("only %v came up", outcomes)
	}
}
