package event

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dipper-radio/dipper/agent/frame"
)

// Leaf is the last level of an MQTT topic.
type Leaf string

// What each node has a topic for.
const (
	StatusLeaf  Leaf = "status"
	EventLeaf   Leaf = "event"
	CommandLeaf Leaf = "command"
	ReplyLeaf   Leaf = "reply"
)

// Topic is dipper/NETWORK/NODE/LEAF.
type Topic struct {
	Network string
	Node    frame.NodeID // frame.Everyone makes it a filter for all nodes
	Leaf    Leaf
}

func (t Topic) String() string {
	node := "+"
	if t.Node != frame.Everyone {
		node = strconv.Itoa(int(t.Node))
	}
	return "dipper/" + t.Network + "/" + node + "/" + string(t.Leaf)
}

// ParseTopic reads the topic of a message.
func ParseTopic(topic string) (Topic, error) {
	levels := strings.Split(topic, "/")
	if len(levels) == 4 {
		node, err := strconv.ParseUint(levels[2], 10, 16)
		t := Topic{Network: levels[1], Node: frame.NodeID(node), Leaf: Leaf(levels[3])}
		if err == nil && t.Node != frame.Nobody && t.String() == topic {
			return t, nil
		}
	}
	return Topic{}, fmt.Errorf("topic %q is not dipper/NETWORK/NODE/LEAF", topic)
}

// Status is the retained message on a node's status topic.
type Status struct {
	V      int          `json:"v"`
	Node   frame.NodeID `json:"node"`
	Boot   Boot         `json:"boot"`
	Radio  Radio        `json:"radio"`
	Online bool         `json:"online"`
}
