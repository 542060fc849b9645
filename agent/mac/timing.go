package mac

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// timing is what follows from the air profile.
type timing struct {
	slot       time.Duration // long enough for a transmission to be sensed
	turnaround time.Duration // that a host usually takes to answer
	patience   time.Duration // that it may take

	reply        time.Duration // the longest RTS, CTS or acknowledgement, from first bit to last
	replyAirtime time.Duration
}

func timingOf(p *hal.Profile, overhead int) timing {
	size := overhead + 1 + frame.MaxAckNote
	t := timing{reply: p.SendTime(size), replyAirtime: p.Airtime(size)}
	t.slot = max(t.reply/6, p.Slack/10)
	t.turnaround = p.Slack/5 + p.AccessDelay()
	t.patience = p.Slack + t.slot
	if p.RNode {
		// Both frames may be held back, and neither radio says when it has sent. The driver sees a
		// loaded radio's own frame out, but a loaded peer holds its answer for longer.
		t.patience += p.Slack + max(2*p.AccessDelay(), p.LoadedAccessDelay())
	}
	return t
}

// after is how long the air stays reserved for the replies that follow a frame.
func (t *timing) after(replies int, data time.Duration) time.Duration {
	if data > 0 {
		data += t.turnaround
	}
	return time.Duration(replies)*(t.turnaround+t.reply) + data
}

// span is how long a job's exchange usually lasts.
func (t *timing) span(job *Job, sendTime time.Duration, handshake bool) time.Duration {
	switch {
	case job.To == frame.Everyone:
		return t.after(0, sendTime)
	case handshake:
		return t.after(3, sendTime)
	default:
		return t.after(1, sendTime)
	}
}

// Backoff draws the pause after a number of failures in a row. The window starts wide enough to
// clear a frame from a hidden node, and doubles.
func (m *MAC) Backoff(failures int) time.Duration {
	const firstWindow, maxDoublings = 16, 5
	return m.slots(firstWindow << min(max(failures-1, 0), maxDoublings))
}

// slots draws a pause of up to a number of slots. Nodes share no clock, so it need not be whole.
func (m *MAC) slots(window int) time.Duration {
	return time.Duration(m.Rand.Int64N(int64(window)*int64(m.slot))) + 1
}

func (m *MAC) wantsHandshake(job *Job, airtime time.Duration) bool {
	switch {
	case job.To == frame.Everyone || m.Profile.RNode || m.Handshake == NeverHandshake:
		return false
	case m.Handshake == AlwaysHandshake || m.Profile.FrameTime > 0: // frames in slots are the jamming paper's model
		return true
	case job.Weak:
		return false
	case job.Attempts > 0:
		return airtime > 2*m.replyAirtime
	default:
		return airtime > 5*m.replyAirtime
	}
}
