package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dipper-radio/dipper/agent/input"
)

func dataDirOf(page string) string { return strings.TrimSuffix(page, filepath.Ext(page)) + "-data" }

// Target checks that a report can be saved under a name without overwriting anything. The empty
// name stands for the first of report.html, report-2.html and so on that is free.
func Target(page string) (string, error) {
	if page == "" {
		page = "report.html"
		for n := 2; exists(page) || exists(dataDirOf(page)); n++ {
			page = fmt.Sprintf("report-%d.html", n)
		}
	}
	if os.IsPathSeparator(page[len(page)-1]) {
		return "", &input.Error{File: "--out", Problem: page + " names a directory", Remedy: "name a file, such as " + page + "report.html"}
	}
	for _, path := range []string{page, dataDirOf(page)} {
		if exists(path) {
			return "", &input.Error{File: "--out", Problem: path + " is there already", Remedy: "name a new file, so that no earlier report is overwritten"}
		}
	}
	return page, nil
}

// Save writes the page, and its exports into a new directory beside it. If it fails, it leaves
// neither.
func (r *Report) Save(page string) error {
	data := dataDirOf(page)
	files, err := r.exports()
	if err != nil {
		return err
	}
	html, err := r.render(files, filepath.Base(data))
	if err != nil {
		return err
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(page), 0o755), os.Mkdir(data, 0o755)); err != nil {
		return &input.Error{File: "--out", Problem: err.Error(), Remedy: "name a new file in a directory that you can write to"}
	}
	for _, f := range files {
		err = cmp.Or(err, create(filepath.Join(data, f.Name), f.Data))
	}
	if err == nil {
		err = create(page, html)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(data))
	}
	r.Page, r.Data = page, data
	return nil
}

func create(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// WriteTable prints each run's results for people.
func (r *Report) WriteTable(w io.Writer) error {
	for i, run := range r.Runs {
		heading := run.ID + "  " + run.Label
		if i > 0 {
			heading = "\n" + heading
		}
		if run.Kind == Simulation {
			heading += ", seeds " + run.SeedList
		}
		fmt.Fprintln(w, heading)
		write := run.WriteTable
		if run.Kind == Trial {
			write = run.phasesTable().writeText
		}
		if err := write(w); err != nil {
			return err
		}
		for _, caution := range run.Cautions {
			fmt.Fprintln(w, "Caution:", printable(caution))
		}
	}
	return nil
}
