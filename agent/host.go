package agent

import (
	"slices"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
)

// host is the agent as the node sees it. Its methods run with the agent's lock held.
type host Agent

// order is a transmission, or else a change of channel, that waits for the radio's goroutine.
type order struct {
	mesh.Transmission
	tuning mesh.Tuning
}

func (o order) transmits() bool { return o.Frame != nil }

type settlement struct {
	id     frame.PacketID
	reason event.Reason
}

func (h *host) Transmit(t mesh.Transmission) { h.orders = append(h.orders, order{Transmission: t}) }

func (h *host) Tune(t mesh.Tuning) { h.orders = append(h.orders, order{tuning: t}) }

func (h *host) Deliver(d mesh.Delivery) {
	listener := h.listeners[d.Port]
	if listener == nil {
		return
	}
	d.Payload, d.Trail = slices.Clone(d.Payload), slices.Clone(d.Trail)
	select {
	case listener <- d:
	default:
	}
}

func (h *host) Settled(id frame.PacketID, reason event.Reason) {
	h.lastSettled = settlement{id, reason}
	if ticket := h.tickets[id]; ticket != nil {
		ticket <- reason
		delete(h.tickets, id)
	}
	(*Agent)(h).announceRoom()
}

func (h *host) Report(e event.Event) {
	if h.config.Report == nil {
		return
	}
	record := (*Agent)(h).Stamp(e)
	h.seq++
	record.Seq = h.seq
	h.config.Report(record)
}

func (h *host) Save(name string, state []byte) {
	if h.config.State != nil {
		h.config.State.Save(name, state)
	}
}
