package neighbor

import (
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// A boot is trusted once one of its beacons echoes a recent nonce of ours, as in RFC 8967. From
// then on its counter must rise, so nothing recorded earlier is accepted, whatever the clocks say.

// boot is one run of another node.
type boot struct {
	cipher  *frame.Cipher
	counter uint32
	id      frame.BootID
}

type session struct {
	trusted   boot
	trustedAt time.Duration
	claimed   boot         // heard, but not yet proved to be alive
	replaced  frame.BootID // the one trusted before

	echo        frame.Echo // owed to it, unless addressed to nobody
	prompts     uint8      // beacons sent early for its present boot, of late
	promptAt    time.Duration
	bootsPaidAt time.Duration // each new boot runs up a debt that time pays off
}

type issuedNonce struct {
	nonce frame.Nonce
	at    time.Duration
}

// Heard is an authentic frame. It is valid until the next one.
type Heard struct {
	frame.Frame
	Sender *Neighbor
	Beacon frame.Beacon // if the frame is one
}

// Inbox is where frames are opened. Tables that one goroutine runs may share it. Its zero value is ready.
type Inbox struct {
	Ciphers frame.Ciphers

	heard      Heard
	wellFormed bool
	opener     frame.Opener
}

// Standing is how far a frame can be believed.
type Standing uint8

// The standings of a frame.
const (
	Rejected Standing = iota
	Unproved          // sealed with the network's key, but it could be a recording
	Trusted
)

// Receive opens a frame whose header has been read, and learns from it if it is trusted.
func (t *Table) Receive(now time.Duration, header frame.Header, rx *hal.Reception) (*Heard, Standing) {
	n := t.known(header.From)
	if header.Kind == frame.KindBeacon && (n == nil || n.Epoch == 0 || n.trusted.id != frame.BootOf(rx.Frame)) {
		return t.receiveClaim(now, n, header, rx)
	}
	switch {
	case n == nil:
		return t.reject(&t.counters.Unauthentic)
	case !t.open(n.trusted.cipher, header, rx.Frame):
		t.remind(now, n, header, rx)
		return t.reject(&t.counters.Unauthentic)
	case header.Counter <= n.trusted.counter:
		return t.reject(&t.counters.Replayed)
	}
	n.trusted.counter = header.Counter
	return t.accept(now, n, rx)
}

func (t *Table) reject(counter *uint64) (*Heard, Standing) {
	*counter++
	return nil, Rejected
}

func (t *Table) open(c *frame.Cipher, header frame.Header, sealed []byte) bool {
	in := t.inbox
	if !in.opener.Repeats(c, sealed) {
		if !in.opener.Open(&in.heard.Frame, c, header, sealed) {
			return false
		}
		in.wellFormed = header.Kind != frame.KindBeacon || in.heard.Beacon.Read(in.heard.Body) == nil
	}
	return in.wellFormed
}

func (t *Table) accept(now time.Duration, n *Neighbor, rx *hal.Reception) (*Heard, Standing) {
	t.counters.FramesHeard++
	t.inbox.heard.Sender = n
	if t.measure(now, n, rx.Level); t.muting && n.muted() {
		t.listened(now, n)
	}
	if t.inbox.heard.Kind == frame.KindBeacon {
		echo, echoed := t.echoOfOurs()
		if echo.Challenge || t.misjudges(n, &t.inbox.heard.Beacon, echoed) {
			t.owe(now, n, frame.Echo{To: n.ID, Nonce: frame.NonceOf(rx.Frame)}, rx.Level)
		} else if n.echo.To == n.ID && !n.echo.Challenge {
			n.echo.Nonce = frame.NonceOf(rx.Frame)
		}
		t.learn(now, n, &t.inbox.heard.Beacon, echoed)
	} else if !n.Up {
		t.revive(now, n)
	}
	return &t.inbox.heard, Trusted
}

// misjudges reports whether a neighbour that should hear this node well has missed a beacon that
// mattered: it leaves this node out, or believes that it is not heard.
func (t *Table) misjudges(n *Neighbor, b *frame.Beacon, echoed bool) bool {
	link, listed := frame.FindLink(b.Links, t.id)
	leftOut := !listed && !echoed && !b.Partial
	unheard := listed && link.Out == 0 && !t.air.Jammed && n.Hearing == Heeded
	if b.Jammed || !leftOut && !unheard {
		return false
	}
	return len(b.Links) == 0 || n.Level.Known() && b.Noise != 0 && t.chance(n.Level, b.Noise.DBm()) > 0.8
}

// receiveClaim takes a beacon of a boot that is not trusted.
func (t *Table) receiveClaim(now time.Duration, n *Neighbor, header frame.Header, rx *hal.Reception) (*Heard, Standing) {
	claim := boot{id: frame.BootOf(rx.Frame)}
	if n != nil && n.claimed.counter > 0 && n.claimed.id == claim.id {
		claim = n.claimed
	} else {
		claim.cipher = t.inbox.Ciphers.Of(t.config.Key, header.From, claim.id)
	}
	if !t.open(claim.cipher, header, rx.Frame) {
		return t.reject(&t.counters.Unauthentic)
	}
	if header.Counter <= claim.counter {
		return t.reject(&t.counters.Replayed)
	}
	claim.counter = header.Counter
	if n == nil {
		if n = t.admit(now, header.From); n == nil {
			return t.reject(&t.counters.Unauthentic)
		}
	}

	echo, _ := t.echoOfOurs()
	// A nonce from before the present boot was trusted may have been echoed by the boot before it.
	proved := echo.To != frame.Nobody && t.issuedSince(echo.Nonce, max(n.trustedAt, now-t.nonceLife()))
	if proved && (n.ID == t.id || n.Epoch > 0 && claim.id == n.replaced) {
		t.reportTwin(n.ID)
	}
	if proved && n.ID != t.id {
		t.epochs++
		n.Epoch, n.unheard, n.hearing, n.estimate = t.epochs, false, hearing{}, estimate{seq: t.inbox.heard.Beacon.Seq - 1}
		n.replaced, n.trusted, n.trustedAt, n.claimed, n.echo = n.trusted.id, claim, now, boot{}, frame.Echo{}
		return t.accept(now, n, rx)
	}
	if claim.id != n.claimed.id {
		t.restarted(now, n)
	}
	if n.claimed = claim; !n.Up {
		n.Heard = now
	}
	t.owe(now, n, frame.Echo{To: n.ID, Nonce: frame.NonceOf(rx.Frame), Challenge: !proved}, rx.Level)
	t.counters.Unauthentic++
	t.inbox.heard.Sender = n
	return &t.inbox.heard, Unproved
}

// restarted gives a new boot prompt answers, unless new boots keep coming.
func (t *Table) restarted(now time.Duration, n *Neighbor) {
	const freeBoots = 4
	price := t.config.Period / 2
	if n.bootsPaidAt = max(n.bootsPaidAt, now); n.bootsPaidAt < now+freeBoots*price {
		n.bootsPaidAt, n.prompts, n.promptAt = n.bootsPaidAt+price, 0, now
	}
}

// remind challenges again a boot that addresses this node, whose answer must have been lost.
func (t *Table) remind(now time.Duration, n *Neighbor, header frame.Header, rx *hal.Reception) {
	if header.To == t.id && header.Counter > n.claimed.counter && t.open(n.claimed.cipher, header, rx.Frame) {
		n.claimed.counter = header.Counter
		t.owe(now, n, frame.Echo{To: n.ID, Nonce: n.echo.Nonce, Challenge: true}, hal.UnknownLevel())
	}
}

func (t *Table) reportTwin(id frame.NodeID) {
	if t.twins == nil {
		t.twins = map[frame.NodeID]bool{}
	}
	if !t.twins[id] {
		t.twins[id] = true
		t.config.Listener.Report(&event.Twin{ID: id})
	}
}

func (t *Table) echoOfOurs() (frame.Echo, bool) {
	for _, echo := range t.inbox.heard.Beacon.Echoes {
		if echo.To == t.id {
			return echo, true
		}
	}
	return frame.Echo{}, false
}

// Issued notes the nonce of a beacon that has gone out.
func (t *Table) Issued(now time.Duration, nonce frame.Nonce) {
	copy(t.nonces[1:], t.nonces[:])
	t.nonces[0] = issuedNonce{nonce, now}
}

func (t *Table) issuedSince(nonce frame.Nonce, since time.Duration) bool {
	for _, issued := range t.nonces {
		if issued.nonce == nonce && issued.at > since {
			return true
		}
	}
	return false
}

func (t *Table) nonceLife() time.Duration { return 4 * t.config.Period }

// owe puts an echo in the next beacon, and hastens that beacon less and less for a node that keeps
// asking: one that restarts all the time, cannot hear this one, or is a recording.
func (t *Table) owe(now time.Duration, n *Neighbor, echo frame.Echo, level hal.DBm) {
	const (
		enoughNeighbors = 4
		faint           = 2 // dB of margin
		freePrompts     = 3
		maxDoublings    = 6
	)
	owed := n.echo.To != frame.Nobody
	n.echo = echo
	if now > n.promptAt+t.nonceLife() {
		n.prompts = 0
	}
	if now < n.promptAt || t.Margin(level) < faint && t.Count() >= enoughNeighbors {
		return
	}
	if n.promptAt = now; !owed {
		n.prompts = min(n.prompts+1, freePrompts+maxDoublings)
	}
	if n.prompts > freePrompts {
		n.promptAt += t.config.Period / 16 << (n.prompts - freePrompts)
	}
	t.config.Listener.BeaconWanted(now)
}

// takeEchoes starts at another slot each time, so that a crowd is served in turn.
func (t *Table) takeEchoes(echoes []frame.Echo, room int) []frame.Echo {
	for i := range t.all {
		n := t.all[(i+int(t.beacons)*room)%len(t.all)]
		if n.echo.To == frame.Nobody || len(echoes) == room {
			continue
		}
		if echoes = append(echoes, n.echo); n.echo.Challenge {
			t.counters.Challenges++
		}
		n.echo.To = frame.Nobody
	}
	return echoes
}
