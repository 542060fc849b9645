package policy_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/hal"
)

// builder configures a policy, after a change to its settings.
func builder[S any](t testing.TB, name string, change func(*S)) func(policy.Env) policy.Policy {
	t.Helper()
	build, err := policy.Policies.Configure(name, func(settings any) error {
		if s, ok := settings.(*S); ok && change != nil {
			change(s)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return build
}

func learner(t testing.TB, name string, change func(*policy.LearnerSettings)) func(policy.Env) policy.Policy {
	if name == "q-learning" {
		return builder(t, name, func(s *policy.QSettings) { change(&s.LearnerSettings) })
	}
	return builder(t, name, func(s *policy.ActorCriticSettings) { change(&s.LearnerSettings) })
}

func seeded() policy.Env { return policy.Env{Rand: rand.New(rand.NewPCG(1, 2))} }

// offer repeats one choice, far apart in time, and returns how often the role was taken at the end.
func offer(p policy.Policy, s policy.Situation, role policy.Role, succeeds bool) float64 {
	const rounds, last = 1200, 200
	taken := 0
	for round := range rounds {
		s.Slot = int64(100 * round)
		if p.Choose(&s, role.OrWait()) != role {
			continue
		}
		if succeeds {
			p.Observe(policy.Succeeded)
		}
		if round >= rounds-last {
			taken++
		}
	}
	return float64(taken) / last
}

func TestLearnersTakeTheRolesThatPay(t *testing.T) {
	overheard, foreign := policy.Situation{RTSForOther: true, Exposed: 1}, policy.Situation{Foreign: true, Exposed: 0.3}
	usual := func(*policy.LearnerSettings) {}
	cases := []struct {
		name           string
		change         func(*policy.LearnerSettings)
		situation      policy.Situation
		role           policy.Role
		succeeds, want bool
	}{
		{"sending that works", func(s *policy.LearnerSettings) { s.Optimistic = false }, policy.Situation{Queued: 1}, policy.Transmit, true, true},
		{"sending in vain", usual, policy.Situation{Queued: 1}, policy.Transmit, false, false},
		{"answering in vain", usual, policy.Situation{Queued: 1, RTSForUs: true}, policy.Receive, false, true},
		{"shielding", usual, overheard, policy.CooperativeJam, true, true},
		{"shielding that ruins the exchange", usual, overheard, policy.CooperativeJam, false, false},
		{"the same, read literally", func(s *policy.LearnerSettings) { s.LiteralRewards = true }, overheard, policy.CooperativeJam, false, true},
		{"attacking", usual, foreign, policy.AdversarialJam, false, false},
		{"attacking, weighted up", func(s *policy.LearnerSettings) { s.Weights.Adversarial = 30 }, foreign, policy.AdversarialJam, false, true},
	}
	for _, name := range []string{"q-learning", "actor-critic"} {
		for _, c := range cases {
			share := offer(learner(t, name, c.change)(seeded()), c.situation, c.role, c.succeeds)
			if c.want && share < 0.9 || !c.want && share > 0.1 {
				t.Errorf("%s, %s: taken %.0f%% of the time", name, c.name, 100*share)
			}
		}
	}
}

func TestExplorationFollowsThePapersSchedule(t *testing.T) {
	for slot, want := range map[int64]float64{0: 1, 499: 1, 500: 0.2, 799: 0.2, 800: 0.01} {
		p := builder(t, "q-learning", func(s *policy.QSettings) { s.Rate = 0 })(seeded())
		const rounds = 20_000
		waits := 0.0
		for range rounds {
			if p.Choose(&policy.Situation{Slot: slot}, policy.Transmit.OrWait()) == policy.Wait {
				waits++
			}
		}
		if got := 2 * waits / rounds; math.Abs(got-want) > want/4 {
			t.Errorf("slot %d: explores %.3f of the time, want %v", slot, got, want)
		}
	}
}

func TestArcsMatchPointsOnTheBorder(t *testing.T) {
	random := seeded().Rand
	for range 200 {
		arena := policy.Arena{Centre: hal.Position{X: 30, Y: -50}, Radius: 100, Range: hal.Meters(220 * random.Float64())}
		at := func(radius, angle float64) hal.Position {
			return hal.Position{X: 30 + hal.Meters(radius*math.Cos(angle)), Y: -50 + hal.Meters(radius*math.Sin(angle))}
		}
		sender, jammer := at(100*random.Float64(), 7*random.Float64()), at(float64(random.IntN(11)*10), 7*random.Float64())
		const points = 4000
		var heard, jammed, both float64
		for i := range points {
			spy := at(100, 2*math.Pi*float64(i)/points)
			hears, hit := spy.Distance(sender) <= arena.Range, spy.Distance(jammer) <= arena.Range
			if hears {
				heard++
			}
			if hit {
				jammed++
			}
			if hears && hit {
				both++
			}
		}
		if got := arena.Reached(jammer); !(math.Abs(got*points-jammed) < 2) {
			t.Errorf("%+v: %v reaches %v, want %v", arena, jammer, got, jammed/points)
		}
		if got := arena.Shielded(sender, jammer); !(math.Abs(got*heard-both) < 4) {
			t.Errorf("%+v: %v shields %v of %v, want %v", arena, jammer, got, sender, both/heard)
		}
	}
}

func TestFixedRolesGoToAFifthOfTheNodes(t *testing.T) {
	build := builder[policy.FixedSettings](t, "fixed-roles", nil)
	counts := map[policy.Stance]int{}
	for spare := range 26 { // the first is an endpoint
		if c, ok := build(policy.Env{Arena: &policy.Arena{Spare: spare, Nodes: 40}}).(policy.Combatant); ok {
			counts[c.Stance()]++
		}
	}
	for _, role := range []policy.Role{policy.CooperativeJam, policy.AdversarialJam} {
		if n := counts[policy.Stance{Jams: role.Alone(), Bystander: true}]; n != 4 || len(counts) != 2 {
			t.Errorf("got %v", counts)
		}
	}
}
