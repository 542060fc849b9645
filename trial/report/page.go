package report

import (
	"bytes"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/dipper-radio/dipper/sim/figure"
)

//go:embed page.html page.css
var assets embed.FS

const (
	mostRows     = 60      // of a table on the page; its export has them all
	largestEmbed = 2 << 20 // an export that is larger is only linked to
)

// page is what the template is given.
type page struct {
	Title, Subtitle string
	Style           template.CSS
	Runs            table
	All             []*Run
	Groups          []group
	Fields          []field
	Downloads       []download
	DataDir         string
}

// group is some runs side by side.
type group struct {
	Suffix      string // names them, if there is more than one group
	Bars, Lines []figure.Chart
	Settings    table
	Phases      table // of a lone trial, in place of the bars
	Metrics     []table
}

// field is the account of a run in real time.
type field struct {
	*Run
	Summary                   string
	Map                       *siteMap
	PathLoss                  []figure.Chart
	Replay                    string
	Phases, Located           table
	Detection, Network, Trust []table
}

type download struct {
	Name, Size string
	Link       template.URL
}

func (r *Report) render(files []export, dataDir string) ([]byte, error) {
	// Parsing here spares every other command the time.
	layout, err := template.New("page.html").Funcs(template.FuncMap{
		"chart": chart, "odd": func(n int) bool { return n%2 == 1 }, "shown": table.shown, "source": func(run *Run) string { return run.source.Text },
		"caption": (*Run).caption, "percent": func(share float64) string { return fmt.Sprintf("%.0f", 100*share) },
	}).ParseFS(assets, "page.html")
	if err != nil {
		return nil, err
	}
	style, err := assets.ReadFile("page.css")
	if err != nil {
		return nil, err
	}
	p := page{Style: template.CSS(style), Runs: r.runsTable(), All: r.Runs, DataDir: dataDir}
	p.Title, p.Subtitle = r.titles()
	for runs := range slices.Chunk(r.Runs, abreast) {
		g := group{Bars: barCharts(runs), Lines: timeCharts(runs), Settings: r.settingsTable(runs), Metrics: metricTables(runs)}
		if len(r.Runs) == 1 && runs[0].Debrief != nil {
			g.Bars, g.Phases = nil, runs[0].phasesTable()
		}
		if len(r.Runs) > abreast {
			g.Suffix = fmt.Sprintf(": runs %s to %s", runs[0].ID, runs[len(runs)-1].ID)
		}
		p.Groups = append(p.Groups, g)
	}
	for _, run := range r.Runs {
		if run.Debrief != nil {
			f := run.field(dataDir)
			if len(r.Runs) > 1 {
				f.Phases = run.phasesTable()
			}
			p.Fields = append(p.Fields, f)
		}
	}
	for _, f := range files {
		d := download{Name: f.Name, Size: fmt.Sprint((len(f.Data)+999)/1000, " kB")}
		if len(f.Data) <= largestEmbed {
			d.Link = template.URL("data:application/octet-stream;base64," + base64.StdEncoding.EncodeToString(f.Data))
		}
		p.Downloads = append(p.Downloads, d)
	}
	var out bytes.Buffer
	err = layout.Execute(&out, p)
	return out.Bytes(), err
}

func (r *Report) titles() (title, subtitle string) {
	var names, kinds []string
	for _, run := range r.Runs {
		if !slices.Contains(names, run.name()) {
			names = append(names, run.name())
		}
	}
	for _, kind := range []Kind{Simulation, Testbed, Trial} {
		n := len(slices.DeleteFunc(slices.Clone(r.Runs), func(run *Run) bool { return run.Kind != kind }))
		noun := map[Kind]string{Simulation: "simulation", Testbed: "testbed run", Trial: "field trial"}[kind]
		if n == 1 {
			kinds = append(kinds, "1 "+noun)
		} else if n > 1 {
			kinds = append(kinds, fmt.Sprint(n, " ", noun, "s"))
		}
	}
	return shortened(strings.Join(names, ", ")), strings.Join(kinds, ", ")
}

func (run *Run) field(dataDir string) field {
	d := run.Debrief
	f := field{
		Run: run, Map: run.siteMap(), Located: run.sightingsTable(),
		Summary: fmt.Sprintf("Started %s and ran for %s; %s events. %s.",
			d.Started.UTC().Format("2 January 2006 at 15:04:05 UTC"), clock(d.Length).Text, count(d.Events).Text, run.reality()),
		Detection: []table{run.alarmsTable(), run.detectionsTable()},
		Network:   []table{run.nodesTable(), run.linksTable()},
		Trust:     []table{run.gapsTable(), run.clocksTable(), run.marksTable()},
	}
	if d.PathLoss != nil {
		f.PathLoss = []figure.Chart{run.pathLossChart()}
	}
	if run.replay != nil {
		f.Replay = shellWord(dataDir + "/" + run.replayName())
	}
	return f
}

// shellWord quotes a name for a command that readers will paste.
func shellWord(name string) string {
	if regexp.MustCompile(`^\w[\w./-]*$`).MatchString(name) {
		return name
	}
	return "'./" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

// chart is safe as HTML because the picture escapes its own text.
func chart(c figure.Chart, wide bool) template.HTML {
	width, height := vg.Length(400), vg.Length(235)
	if wide {
		width = 820
	}
	if !c.NoLegend {
		height += vg.Length(9 * len(c.Series))
	}
	return template.HTML(figure.Sheet{Charts: []figure.Chart{c}, Width: width, Height: height}.SVG())
}

// view is the part of a table that the page shows.
type view struct {
	table
	Numeric []bool
	More    int
}

// shown leaves out the columns that have no heading or nothing to say, and rows past the limit.
func (t table) shown() view {
	v := view{table: t}
	rows := t.Rows
	if t.File != "" && len(rows) > mostRows {
		rows, v.More = rows[:mostRows], len(rows)-mostRows
	}
	v.Columns, v.Rows = nil, make([][]cell, len(rows))
	for i, c := range t.Columns {
		used := slices.ContainsFunc(rows, func(row []cell) bool { return row[i].Text != "" && row[i].Text != blank.Text })
		if c.Heading == "" || !used && c.Colour == "" {
			continue
		}
		v.Columns, v.Numeric = append(v.Columns, c), append(v.Numeric, len(rows) > 0 && rows[0][i].Number)
		for j, row := range rows {
			v.Rows[j] = append(v.Rows[j], row[i])
		}
	}
	return v
}
