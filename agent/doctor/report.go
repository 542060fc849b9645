package doctor

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

// Verdict is the outcome of a check.
type Verdict string

// A node with a warning works, and one with a fault does not.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Fault   Verdict = "fault"
)

// Finding is what one check found. All but a good one have a remedy.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Remedy  string  `json:"remedy,omitempty"`
}

// Report is a whole examination.
type Report struct {
	Version     int       `json:"version"`
	Fingerprint string    `json:"key_fingerprint,omitempty"`
	Faults      int       `json:"faults"`
	Findings    []Finding `json:"findings"`
}

// Unloadable is the report on a node whose file cannot be used.
func Unloadable(err error) *Report {
	r := &Report{Version: 1}
	r.failed("settings", err, "mend the file")
	return r
}

func (r *Report) ok(check, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{Check: check, Verdict: OK, Detail: fmt.Sprintf(format, args...)})
}

func (r *Report) warn(check, detail, remedy string) {
	r.Findings = append(r.Findings, Finding{check, Warning, detail, remedy})
}

func (r *Report) fault(check, detail, remedy string) {
	r.Faults++
	r.Findings = append(r.Findings, Finding{check, Fault, detail, remedy})
}

// failed prefers the remedy that an error brings.
func (r *Report) failed(check string, err error, remedy string) {
	if bad, ok := errors.AsType[*input.Error](err); ok {
		remedy = bad.Remedy
	} else if bad, ok := errors.AsType[*hal.SetupError](err); ok {
		remedy = bad.Remedy
	}
	r.fault(check, strings.TrimSuffix(err.Error(), "; "+remedy), remedy)
}

// WriteText prints the report for people.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, f := range r.Findings {
		verdict := string(f.Verdict)
		if f.Verdict == Fault {
			verdict = "FAULT"
		}
		fmt.Fprintf(&text, "%-8s %-9s %s\n", verdict, f.Check, f.Detail)
		if f.Remedy != "" {
			fmt.Fprintf(&text, "%18s remedy: %s\n", "", f.Remedy)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
