package hal

import (
	"context"
	"time"
)

// The header byte of the RNode firmware holds a tag, which only split packets need, and this flag.
const rnodeSplit = 0x01

// SendFrame turns a frame into the packets that a chip sends, and paces them. The packet is valid
// only during the call to send, which must return once it is off the air.
func (p *Profile) SendFrame(ctx context.Context, frame []byte, send func(packet []byte) error) error {
	if err := CheckFrame(frame); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	switch {
	case p.RNode:
		return send(append([]byte{0}, frame...))
	case p.PacketSize() == 0:
		return send(frame)
	}
	var gap time.Duration
	for packet := range Fragments(frame, p.PacketSize()) {
		if err := Sleep(ctx, gap); err != nil {
			return err
		}
		if err := send(packet); err != nil {
			return err
		}
		gap = FragmentGap
	}
	return nil
}

// Sleep waits for a time, or returns the context's error sooner.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Inbox undoes [Profile.SendFrame], and keeps frames until the host asks for them.
// Its zero value is ready.
type Inbox struct {
	pieces     Reassembler
	waiting    [inboxDepth]letter // a ring
	first, n   int
	handedOver [MaxFrame]byte
}

// inboxDepth bounds the frames kept for a host that is busy. Later ones are lost.
const inboxDepth = 8

type letter struct {
	frame [MaxFrame]byte
	size  int // zero for a damaged frame
	level DBm
	snr   DB
}

// Add takes a packet as the chip gave it. A nil packet is one that failed the chip's check.
func (in *Inbox) Add(p *Profile, packet []byte, level DBm, snr DB) {
	frame := packet
	switch size := p.PacketSize(); {
	case len(packet) == 0:
	case p.RNode && packet[0]&rnodeSplit != 0:
		frame = nil
	case p.RNode:
		frame = packet[1:]
	case size > 0:
		var damaged bool
		if frame, damaged = in.pieces.Add(packet, size); frame == nil && !damaged {
			return
		}
	}
	if in.n == inboxDepth {
		return
	}
	l := &in.waiting[(in.first+in.n)%inboxDepth]
	in.n++
	l.size, l.level, l.snr = 0, level, snr
	if len(frame) <= MaxFrame {
		l.size = copy(l.frame[:], frame)
	}
}

// Next returns the oldest reception, whose frame is valid until the next call to Next.
func (in *Inbox) Next() (Reception, bool) {
	if in.n == 0 {
		return Reception{}, false
	}
	l := &in.waiting[in.first]
	in.first, in.n = (in.first+1)%inboxDepth, in.n-1
	r := Reception{Damaged: l.size == 0, Level: l.level, SNR: l.snr}
	if !r.Damaged {
		r.Frame = in.handedOver[:copy(in.handedOver[:], l.frame[:l.size])]
	}
	return r, true
}

// MidFrame reports whether a frame has begun and still lacks packets. They may never come.
func (in *Inbox) MidFrame() bool { return in.pieces.length > 0 }
