package route

import (
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/queue"
)

// Bystander is the router of a node that takes no part in the traffic. It offers no route, so
// the others find ways around it.
func Bystander(Env) Router { return bystander{} }

type bystander struct{ Base }

func (bystander) Next(time.Duration, *queue.Packet) Choice { return Drop(event.NoRoute) }
func (bystander) Accept(time.Duration, *Arrival) bool      { return false }
