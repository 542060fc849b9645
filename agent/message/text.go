package message

import (
	"fmt"

	"github.com/dipper-radio/dipper/agent/event"
)

var explanations = map[event.Reason]string{
	event.NoRoute:   "no way to it is known",
	event.NoAnswer:  "the next hop did not answer",
	event.Expired:   "it waited too long for a route, a free channel or airtime",
	event.QueueFull: "the radio's queue stayed full",
	NoReceipt:       "packets left, but nothing came back",
	InboxFull:       "nothing there reads its messages",
	Stopped:         "this agent stopped",
}

// String describes a report on one line, which starts with the state.
func (r Report) String() string {
	text := fmt.Sprintf("%s: %d bytes to node %d after %.2fs", r.State, r.Bytes, r.To, r.Elapsed)
	if !r.State.Final() {
		text = fmt.Sprintf("%s: %d bytes to node %d as message %s", r.State, r.Bytes, r.To, r.ID)
	}
	if r.Reason != "" {
		text += ": " + string(r.Reason)
	}
	if why := explanations[r.Reason]; why != "" {
		text += " (" + why + ")"
	}
	return text
}
