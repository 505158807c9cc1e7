package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/localcube"
)

func sizeText(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// meter shows how a long piece of work is getting on: on a terminal in one
// line that it rewrites, and elsewhere in a line now and then.
type meter struct {
	out       io.Writer
	terminal  bool
	next      time.Time
	shown     bool
	queryable bool
}

func newMeter(env *environment) *meter {
	m := &meter{out: env.stderr, terminal: isTerminal(env.stderr)}
	m.next = time.Now().Add(m.pause())
	return m
}

func (m *meter) pause() time.Duration {
	if m.terminal {
		return 200 * time.Millisecond
	}
	return 10 * time.Second
}

func (m *meter) show(p localcube.Progress) {
	if p.Queryable && !m.queryable {
		m.clear()
		m.queryable = true
		fmt.Fprintln(m.out, "The data can be queried; aggregations follow")
	}
	if time.Now().Before(m.next) {
		return
	}
	m.next = time.Now().Add(m.pause())
	line := fmt.Sprintf("%.40s, %s rows", render.Visible(p.Doing), humanize.Comma(p.Rows))
	if p.Total > 0 {
		line += fmt.Sprintf(", %d%% read", min(100, 100*p.Done/p.Total))
	}
	m.shown = m.terminal
	if m.terminal {
		fmt.Fprint(m.out, "\r", line, "\x1b[K")
	} else {
		fmt.Fprintln(m.out, line)
	}
}

func (m *meter) clear() {
	if m.shown {
		fmt.Fprint(m.out, "\r\x1b[K")
	}
	m.shown = false
}

func writeSummary(w io.Writer, title string, r *localcube.Report) error {
	rows := fmt.Sprintf("%s %s read, %s loaded, %s rejected",
		humanize.Comma(r.Read), english.PluralWord(int(r.Read), "row", ""), humanize.Comma(r.Loaded), humanize.Comma(r.Rejected))
	if r.Skipped > 0 {
		rows += fmt.Sprintf(", and %s more passed over", humanize.Comma(r.Skipped))
	}
	_, err := fmt.Fprintf(w, "%s: %s; %s in %s\n", render.Visible(title), rows, sizeText(r.Bytes), r.Elapsed.Round(time.Millisecond))
	return err
}

// writeColumns aligns some rows of text that may come from anywhere.
func writeColumns(w io.Writer, rows [][]string) error {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, render.Visible(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	err := columns.Flush()
	for line := range strings.Lines(aligned.String()) {
		if err == nil {
			_, err = fmt.Fprintln(w, strings.TrimRight(line, " \n"))
		}
	}
	return err
}

func writeChanges(w io.Writer, changes []localcube.Change) error {
	var rows [][]string
	for _, c := range changes {
		rows = append(rows, []string{c.Kind + " " + c.Object, c.Action, c.Detail})
	}
	return writeColumns(w, rows)
}

// writePlan writes the lines of a plan under a heading, if it has any.
func writePlan(w io.Writer, plan []string) error {
	if len(plan) == 0 {
		return nil
	}
	var text strings.Builder
	text.WriteString("Plan:\n")
	for _, line := range plan {
		text.WriteString("  " + render.Visible(line) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func shellWord(text string) string {
	if strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789/._-") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
