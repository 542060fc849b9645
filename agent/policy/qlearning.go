package policy

// QSettings are those of tabular Q-learning.
type QSettings struct {
	LearnerSettings `yaml:",inline"`
	Rate            float32 `yaml:"rate" range:"0..1"`
}

func init() {
	Policies.Register("q-learning", QSettings{learnerDefaults, 0.1}, func(s QSettings, env Env) Policy {
		q := &qTable{rate: s.Rate}
		for state := range q.rows {
			q.rows[state] = s.start()
		}
		return newLearner(q, &s.LearnerSettings, env.Rand)
	})
}

// qTable is the paper's equation 9.
type qTable struct {
	rows [stateCount][roleCount]float32
	rate float32
}

func (q *qTable) best(s State, permitted Roles) Role { return best(&q.rows[s], permitted) }

func (q *qTable) values(s State) Values { return q.rows[s] }

func (q *qTable) learn(t *transition) {
	value := &q.rows[t.from][t.role]
	*value += q.rate * (t.reward + t.discount*q.rows[t.to][q.best(t.to, t.canNow)] - *value)
}
