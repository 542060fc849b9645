package agent_test

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent/agenttest"
	"github.com/dipper-radio/dipper/agent/mac"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/policy"
)

// warlike is the worst that a setting, a table or a command could make of a policy: it asks for
// everything, and answers with a jamming role whatever the question.
type warlike struct{ offered *atomic.Uint32 }

func (warlike) Stance() policy.Stance {
	return policy.Stance{Jams: policy.JammingRoles, Unmasked: true}
}

func (w warlike) Choose(s *policy.Situation, permitted policy.Roles) policy.Role {
	w.offered.Or(uint32(permitted))
	return policy.CooperativeJam + policy.Role(s.Slot%2)
}

func (warlike) Observe(policy.Outcome) {}

func TestNoPolicyMakesAnAgentJamOrFallSilent(t *testing.T) {
	var offered atomic.Uint32
	builders := map[string]func(policy.Env) policy.Policy{"warlike": func(policy.Env) policy.Policy { return warlike{&offered} }}
	for _, name := range policy.Policies.Names() {
		var err error
		if builders[name], err = policy.Policies.Configure(name, nil); err != nil {
			t.Fatal(err)
		}
	}
	school, err := policy.NewSchool(builders["q-learning"], rand.New(rand.NewPCG(1, 1)))
	if err != nil {
		t.Fatal(err)
	}
	builders["a table that jams"] = func(policy.Env) policy.Policy { return school.Table().Policy(0.1) }

	for name, build := range builders {
		synctest.Test(t, func(t *testing.T) {
			settings := agenttest.Settings()
			settings.Handshake = mac.AlwaysHandshake
			nodes := agenttest.Line(t, 3, settings)
			for _, node := range nodes {
				node.Config.Mesh.Policy = build
				node.Start()
			}
			carry(t, nodes[0], nodes[2])
			nodes[1].Do(func(now time.Duration, n *mesh.Node) { n.Use(now, nil, build) }) // as a plan's command does
			carry(t, nodes[2], nodes[0])
			for _, node := range nodes {
				if sent, frames := node.Port.Sent().Packets, node.Stats().FramesSent; uint64(sent) > frames+1 {
					t.Errorf("%s: node %d radiated %d times for %d frames", name, node.ID(), sent, frames)
				}
			}
		})
	}
	if roles := policy.Roles(offered.Load()); roles != policy.PeacefulRoles {
		t.Errorf("an agent's policy was offered the roles %05b", roles)
	}
}
