package process

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// journal gathers a report and passes progress on. It is safe for concurrent use.
type journal struct {
	mu       sync.Mutex
	report   Report
	progress Progress
	watch    func(Progress) // or nil
}

func (j *journal) warn(text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Contains(j.report.Warnings, text) {
		j.report.Warnings = append(j.report.Warnings, text)
	}
}

func (j *journal) warnf(format string, args ...any) { j.warn(fmt.Sprintf(format, args...)) }

// differs warns of a way in which the cube is not what a new build would make.
func (j *journal) differs(format string, args ...any) {
	j.warnf(format, args...)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.Differs = true
}

// note records a change, in place of the same one noted before.
func (j *journal) note(kind, object, action, detail string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.Changes = append(slices.DeleteFunc(j.report.Changes, func(c Change) bool {
		return c.Kind == kind && c.Object == object && (c.Action == action || action == "loaded" && c.Action == "cleared")
	}), Change{kind, object, action, detail})
}

func (j *journal) count(more Counts) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.add(more)
}

// advance adds a step's numbers to the progress.
func (j *journal) advance(step Progress) {
	j.mu.Lock()
	defer j.mu.Unlock()
	p := &j.progress
	p.Doing = cmp.Or(step.Doing, p.Doing)
	p.Queryable = p.Queryable || step.Queryable
	p.Rows += step.Rows
	p.Done += step.Done
	p.Total += step.Total
	if j.watch != nil {
		j.watch(*p)
	}
}

// rewind goes back to an earlier report. Sources warn only once, so warnings stay.
func (j *journal) rewind(to Report) {
	j.report.Counts, j.report.Changes = to.Counts, slices.Clone(to.Changes)
	j.progress = Progress{Rows: to.Loaded + to.Rejected}
}

// counted writes a number of things for people.
func counted[N int | int64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return message.NewPrinter(language.English).Sprintf("%d %ss", n, thing)
}

// change is what readings have done to a partition or a dimension, for the report.
type change struct {
	action, why string
	rows        int64
}

func (c change) plus(action, why string, rows int64) change {
	if c.action != "loaded" {
		c.action, c.why = action, why
	}
	c.rows += rows
	return c
}

func (c change) detail() string {
	if c.why == "" {
		return counted(c.rows, "row")
	}
	return counted(c.rows, "row") + "; " + c.why
}
