package plan

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// Read is one pass over a source of facts.
type Read struct {
	Source   string // its name in the ledger
	Settings *resolve.Partition
	File     string // or "" for all of the table
	Base     string // the base partition of all its rows, or "" if their keys decide
	Version  string // what its version query gave, before any row was read
	Why      string // "" if the facts are simply not loaded

	Filters [][]input.Bound   // a query for each; none reads all rows
	Since   input.Fingerprint // reads only what follows this in a file that has grown
	Scope   Scope
	// Appends adds to the source's fragments, in place of replacing them.
	Appends bool
	// Completes says that, with the source's other reads, it brings all fragments up to date.
	Completes bool
	// Addition is nil unless the rows are not the source's own.
	Addition *Addition

	// Partitions names those that it is known to give facts to.
	Partitions []string
	// grown is the one base partition whose rows the filters admit, where that is known and it appends.
	grown string
}

// Replaces reports whether the read takes the place of all that its source gave before.
func (r *Read) Replaces() bool { return r.Scope.All() && !r.Appends }

// Scope says which base partitions a read is for. The others' fragments stay. Its zero value is all.
type Scope struct {
	Bases []string
	Only  bool // it is these, and otherwise all but these
}

// All reports whether the scope leaves out nothing.
func (s Scope) All() bool { return !s.Only && len(s.Bases) == 0 }

// Has reports whether a base partition is in the scope.
func (s Scope) Has(base string) bool { return slices.Contains(s.Bases, base) == s.Only }

// Addition is the rows that an [Add] takes from elsewhere.
type Addition struct {
	Table  *resolve.Table
	Pushed *source.Table // the application's rows that Table stands for, or nil
	// OtherSource says that they do not even come from the object's own location.
	OtherSource bool
	Label       string
	What        string // for people
}

// newAddition returns the rows that a command names in place of those of an object's own table.
func newAddition(own resolve.Table, c Command) *Addition {
	spec := own
	if c.Table.From != "" || c.Table.SQL != "" {
		spec.From = c.Table.From
		spec.SQL = c.Table.SQL
		spec.Dialects = nil
	}
	spec.Source = cmp.Or(c.Table.Source, spec.Source)
	spec.Where = cmp.Or(c.Table.Where, spec.Where)
	if !reflect.ValueOf(c.Table.Read).IsZero() {
		spec.Read = c.Table.Read
	}
	what := cmp.Or(spec.SQL, spec.From, spec.Name)
	if c.Rows != nil {
		spec = resolve.Table{Name: own.Name, From: own.Name, Columns: own.Columns, Where: c.Table.Where}
		what = "pushed rows"
	}
	if c.Table.Where != "" {
		what += " where " + c.Table.Where
	}
	const mostRunes = 120
	if runes := []rune(what); len(runes) > mostRunes {
		what = string(runes[:mostRunes]) + "..."
	}
	return &Addition{Table: &spec, Pushed: c.Rows, OtherSource: c.Rows != nil || c.Table.Source != "", Label: c.Label, What: what}
}

// describe writes a read as a line of a plan.
func (r *Read) describe(group string) string {
	text := "read source " + r.Source + " of " + group
	switch {
	case r.Addition != nil:
		text = "append " + r.Addition.What + " to " + group
	case r.Since != "":
		text = "append the end of source " + r.Source + " to " + group
	case r.Appends:
		text = "append source " + r.Source + " to " + group
	}
	if r.Filters != nil {
		text += " where " + describeFilters(r.Filters)
	}
	switch {
	case r.Scope.Only:
		text += ", only for " + strings.Join(r.Scope.Bases, ", ")
	case !r.Scope.All():
		text += ", keeping " + strings.Join(r.Scope.Bases, ", ")
	}
	switch {
	case r.Addition != nil:
		return line(commanded, "%s", text)
	case r.Completes && !r.Appends:
		return line("any such rows are new or have changed", "%s", text)
	}
	return line(cmp.Or(r.Why, "its facts are not loaded"), "%s", text)
}

func describeFilters(filters [][]input.Bound) string {
	operators := map[input.Op]string{input.Less: "<", input.AtLeast: ">=", input.Greater: ">"}
	var alternatives []string
	for _, bounds := range filters {
		var terms []string
		for _, b := range bounds {
			if b.Op == input.IsNull {
				terms = append(terms, b.Column+" is null")
			} else {
				terms = append(terms, b.Column+" "+operators[b.Op]+" "+b.Value.String())
			}
		}
		alternatives = append(alternatives, strings.Join(terms, " and "))
	}
	return strings.Join(alternatives, " or ")
}

// scopeOf returns the base partitions whose facts some partitions of a group hold.
func scopeOf(g *staging.Group, partitions []string) Scope {
	elsewhere := func(base string) bool { return !slices.Contains(partitions, g.PartitionOf(base)) }
	return Scope{Bases: slices.DeleteFunc(g.BasesOf(partitions...), elsewhere), Only: true}
}

// readFacts returns the step of some reads, if there are any. Named is the partitions that commands ask for by name.
func readFacts(g *staging.Group, reads []Read, named []string) []Step {
	if len(reads) == 0 {
		return nil
	}
	reads = slices.Clone(reads)
	for i := range reads {
		reads[i].Partitions = reads[i].reaches(g, named)
	}
	return []Step{ReadFacts{g.Name, reads}}
}

// reaches returns the partitions that a read is known to give facts to.
func (r *Read) reaches(g *staging.Group, named []string) (partitions []string) {
	record := g.Ledger.Sources[r.Source]
	switch {
	case r.Base != "":
		return []string{g.PartitionOf(r.Base)}
	case r.grown != "" && g.Stored.Partition(g.PartitionOf(r.grown)) != nil:
		return []string{g.PartitionOf(r.grown)}
	case r.Appends:
		return nil
	case record == nil:
		for _, stored := range g.Stored.Partitions {
			if !stored.Processed && r.Scope.Has(stored.Name) {
				partitions = append(partitions, stored.Name)
			}
		}
		return partitions
	}
	for base := range record.Fragments {
		name := g.PartitionOf(base)
		if r.Scope.Has(base) && (g.Stored.Partition(name) != nil || base != "" && slices.Contains(named, name)) {
			partitions = append(partitions, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(partitions)))
}
