// Package report gathers what processing tells its caller: changes, counts,
// warnings, progress and bad rows.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// Report says what some transactions did.
type Report struct {
	Counts
	Changes  []Change
	Warnings []string
	// Differs says that the file is not what a new build would make.
	Differs bool
}

// Counts says what became of the facts that were read.
type Counts struct{ Loaded, Rejected, Unknown, Skipped int64 }

// Add adds other counts to c.
func (c *Counts) Add(more Counts) {
	c.Loaded += more.Loaded
	c.Rejected += more.Rejected
	c.Unknown += more.Unknown
	c.Skipped += more.Skipped
}

// Change is what became of one object. Package localcube lists the kinds and the actions.
type Change struct{ Kind, Object, Action, Detail string }

// PartitionChange returns a change of a group's partition.
func PartitionChange(group, partition, action, detail string) Change {
	return Change{Kind: "partition", Object: group + "/" + partition, Action: action, Detail: detail}
}

// Progress is how far the work has come.
type Progress struct {
	Doing       string
	Rows        int64
	Done, Total int64
	Queryable   bool
}

// Journal gathers a report and passes progress on. It is safe for concurrent use.
type Journal struct {
	mu       sync.Mutex
	report   Report
	progress Progress
	watch    func(Progress) // or nil
	ranks    map[string]int // of the partitions, by "Group/Partition"
	lastRank int
}

// NewJournal returns an empty journal. Watch may be nil.
func NewJournal(watch func(Progress)) *Journal {
	return &Journal{watch: watch, ranks: map[string]int{}}
}

// Warn records a warning, unless it has the same already.
func (j *Journal) Warn(text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Contains(j.report.Warnings, text) {
		j.report.Warnings = append(j.report.Warnings, text)
	}
}

// Warnf is [Journal.Warn] with a format.
func (j *Journal) Warnf(format string, args ...any) { j.Warn(fmt.Sprintf(format, args...)) }

// WarnAdditionsGo warns that reading a source again undoes the adds that were kept under it.
func (j *Journal) WarnAdditionsGo(group, source string) {
	j.Warnf("%s: what was added by command gives way to the rows of %s", group, source)
}

// Append records warnings even if it has the same already, as two transactions may each reject a row.
func (j *Journal) Append(warnings ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.Warnings = append(j.report.Warnings, warnings...)
}

// Differs warns of a way in which the cube is not what a new build would make.
func (j *Journal) Differs(format string, args ...any) {
	j.Warnf(format, args...)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.Differs = true
}

// Note records a change, in place of the same one noted before. A load also replaces a clearing.
func (j *Journal) Note(change Change) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.Changes = slices.DeleteFunc(j.report.Changes, func(old Change) bool {
		replaced := old.Action == change.Action || old.Action == "cleared" && change.Action == "loaded"
		return replaced && old.Kind == change.Kind && old.Object == change.Object
	})
	j.report.Changes = append(j.report.Changes, change)
}

// Count adds to the report's counts.
func (j *Journal) Count(more Counts) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.Add(more)
}

// Advance adds a step's numbers to the progress.
func (j *Journal) Advance(step Progress) {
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

// Rewind goes back to an earlier report. Sources warn only once, so warnings stay.
func (j *Journal) Rewind(to Report) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.Counts = to.Counts
	j.report.Changes = slices.Clone(to.Changes)
	j.progress = Progress{Rows: to.Loaded + to.Rejected}
}

// RankPartitions orders the changes of a catalog's partitions as it lists them,
// after those of any that an earlier catalog had and this one lacks.
func (j *Journal) RankPartitions(c *catalog.Catalog) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, g := range c.Groups {
		for _, p := range g.Partitions {
			j.lastRank++
			j.ranks[g.Name+"/"+p.Name] = j.lastRank
		}
	}
}

// Report returns a copy of the report so far. Jobs note changes as they end, so it sorts them.
func (j *Journal) Report() Report {
	j.mu.Lock()
	defer j.mu.Unlock()
	kinds := []string{"dimension", "bridge", "group", "partition"}
	rank := func(c Change) string {
		if rank, ok := j.ranks[c.Object]; ok && c.Kind == "partition" {
			return fmt.Sprintf("~%09d", rank)
		}
		return c.Object
	}
	r := j.report
	r.Warnings = slices.Clone(r.Warnings)
	r.Changes = slices.SortedStableFunc(slices.Values(r.Changes), func(a, b Change) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(rank(a), rank(b)))
	})
	return r
}
