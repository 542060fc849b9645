// Command detect measures the jamming detectors side by side, on the recordings under
// $DIPPER_DATA and in simulation, and prints one table.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

var methods = []string{"adaptive", "threshold", "openthread"}

type row struct {
	name    string
	measure func(method string) (string, error)
}

func main() {
	trials := flag.Int("trials", 300, "onsets for each row")
	day := flag.Duration("day", 24*time.Hour, "length of the long simulations")
	only := flag.String("only", "", "run just the rows whose name contains this")
	flag.Parse()
	if err := run(os.Getenv("DIPPER_DATA"), *trials, *day, *only); err != nil {
		fmt.Fprintln(os.Stderr, "bench-detect:", err)
		os.Exit(1)
	}
}

func run(data string, trials int, day time.Duration, only string) error {
	if data == "" {
		return errors.New("set DIPPER_DATA to the folder of public recordings")
	}
	r, err := loadRecordings(data)
	if err != nil {
		return err
	}
	fmt.Printf("| Case | %s |\n|%s\n", strings.Join(methods, " | "), strings.Repeat("---|", len(methods)+1))
	for _, row := range append(recordedRows(r, trials), simulatedRows(data, trials, day)...) {
		if !strings.Contains(row.name, only) {
			continue
		}
		cells := make([]string, len(methods))
		var group errgroup.Group
		group.SetLimit(max(1, runtime.GOMAXPROCS(0)/2))
		for i, method := range methods {
			group.Go(func() (err error) {
				cells[i], err = row.measure(method)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		fmt.Printf("| %s | %s |\n", row.name, strings.Join(cells, " | "))
	}
	return nil
}

func recordedRows(r *recordings, trials int) []row {
	plain := func(name string, measure func(method string) string) row {
		return row{name, func(method string) (string, error) { return measure(method), nil }}
	}
	benign := func(name string, shifts []hal.DB, thinning int) row {
		return plain(name, func(m string) string { return fmt.Sprint(r.falseAlarms(m, shifts, thinning), " alarms") })
	}
	mixed := func(over hal.DB, within int) row {
		return plain(fmt.Sprintf("Real constant jammer %.0f dB over the floor, within %d samples", over, within), func(m string) string {
			return onsets(m, r.sites, r.attenuated(over), jam.Constant, within, trials).String()
		})
	}
	own := []*site{r.jammersSite}
	return []row{
		benign("Benign recordings", []hal.DB{0}, 1),
		benign("The same, shifted ±15 dB", []hal.DB{-15, 15}, 1),
		benign("The same at 100 Hz, shifted or not", []hal.DB{-15, 0, 15}, 10),
		plain(fmt.Sprintf("The same, from %d boots", trials), func(m string) string {
			return fmt.Sprint(r.falseAlarmsAfterBoot(m, trials/len(r.sites)), " alarms")
		}),
		plain("Real constant jammer", func(m string) string {
			return onsets(m, own, spliced(r.constant), jam.Constant, 20_000, trials).String()
		}),
		plain("Real periodic jammer", func(m string) string {
			o := onsets(m, own, spliced(r.periodic), jam.Pulse, 20_000, trials)
			return fmt.Sprintf("%v; one `pulse` alarm in %d%%", o, 100*o.named/o.trials)
		}),
		mixed(20, 1000),
		mixed(10, 5000),
		plain("Cost of a sample and its verdict", func(m string) string {
			each, allocations := r.cost(m)
			return fmt.Sprintf("%v, %.0f allocations", each, allocations)
		}),
	}
}

type constantCase struct {
	name    string
	network network
	over    hal.DB
	within  time.Duration
}

func constantCases(data string) []constantCase {
	quiet, busy := noise(data, "casino-lab"), noise(data, "meyer-heavy")
	return []constantCase{
		{"LoRa node in quiet recorded noise", link(lora, 1000, quiet), 10, 5 * time.Second},
		{"LoRa node in busy recorded noise", link(lora, 1000, busy), 10, 5 * time.Second},
		{"nRF24's one bit", link(nrf24, 20, quiet), 45, 5 * time.Second},
		{"RNode's one reading a second", link(rnode, 1000, quiet), 10, 3 * time.Minute},
		{"RNode's one reading a second", link(rnode, 1000, quiet), 40, 3 * time.Minute},
	}
}

func simulatedRows(data string, trials int, day time.Duration) (rows []row) {
	for _, c := range constantCases(data) {
		rows = append(rows, row{fmt.Sprintf("%s, jammer %.0f dB over the floor, within %v", c.name, c.over, c.within), func(m string) (string, error) {
			o, err := c.network.constant(m, c.over, c.within, max(1, trials/10))
			return o.String(), err
		}})
	}
	benign := func(name string, n network) row {
		return row{fmt.Sprintf("%s for %v", name, day), func(m string) (string, error) {
			r, err := n.run(m, 1, day, nil)
			if err != nil {
				return "", err
			}
			return fmt.Sprintf("%d alarms; %d nodes `congested`", len(r.alarms), len(r.congested)), nil
		}}
	}
	return append(rows,
		row{"Reactive jammer, within 20 attempts", func(m string) (string, error) {
			o, delivery, err := reactive(m, 20, trials)
			return fmt.Sprintf("%v (%.0f%% of attempts succeed)", o, 100*delivery), err
		}},
		benign("10 LoRa nodes among lawful strangers", strangers),
		benign("20 nodes saturating one channel", saturated),
	)
}

// noise is the part of a scenario's area that plays a recording.
func noise(data, name string) string {
	path, _ := filepath.Abs(filepath.Join(data, "tossim-noise", name+".txt.gz"))
	return fmt.Sprintf(", noise: {recording: %q, rate: 1kHz}", path)
}
