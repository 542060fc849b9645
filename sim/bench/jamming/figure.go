package main

import (
	"slices"

	"github.com/dipper-radio/dipper/sim/figure"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// headline sets routing around jammers beside escaping from them.
func headline(outcomes []outcome) figure.Sheet {
	bars := func(metric string, contests []string, methods ...string) (series []figure.Series) {
		for _, method := range methods {
			s := figure.Series{Name: method, Y: make([]metrics.Estimate, len(contests))}
			for _, o := range outcomes {
				if i := slices.Index(contests, o.contest); i >= 0 && o.method == method {
					s.Y[i] = o.attack[metric]
				}
			}
			series = append(series, s)
		}
		return series
	}
	const blanket = "blanket, double load"
	return figure.Sheet{Charts: []figure.Chart{{
		Title: "One channel: delivery under jamming", Share: true, Groups: []string{"paper", "holes"},
		Series: bars("delivery", []string{"paper", "holes"}, dipper, "oracle", "flood", "dsr", "jam-aware"),
	}, {
		Title: "Four of eight channels jammed: p95 latency", Y: "seconds", Groups: []string{"constant", "20 dBm", "sweep"},
		Series: bars("latency_p95_s", []string{blanket, blanket + ", 20 dBm", blanket + ", sweep"}, dipper, "blind"),
	}}}
}
