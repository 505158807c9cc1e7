package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// view is what the page keeps in its address. Objects go by their unique names.
type view struct {
	Cube          string
	Rows, Columns []field
	Filters       []filter
	Values        []string
	ValuesOnRows  bool
	Totals        bool
	Empty         bool   // keep the rows and columns that have no value
	MDX           string // if set, it stands for all of the above

	RowPage, ColumnPage int
	Chart               string
}

// field is a hierarchy on the rows or the columns.
type field struct {
	Hierarchy string
	Level     string   // the highest that is shown
	Expanded  []string // the members whose children are shown
	Sort      string   // "ascending", "descending" or ""
	By        []string // the tuple to sort by; with none, by name
	Top       int      // keep this many, in the order of Sort
}

type filter struct {
	Hierarchy string
	Members   []struct{ ID string }
	Exclude   bool
}

// writer turns a view into MDX that a person can read and go on from.
type writer struct {
	*view
	conn *provider.Conn
	cube *olap.CubeInfo
}

func (v *view) write(ctx context.Context, conn *provider.Conn) (string, error) {
	cube, err := conn.Cube(ctx, v.Cube)
	if err != nil {
		return "", err
	}
	if len(v.Values) == 0 {
		return "", errors.New("the view has no values")
	}
	w := writer{v, conn, cube}
	from, where, err := w.filters(ctx)
	if err != nil {
		return "", err
	}
	columns := w.axis(v.Columns, !v.ValuesOnRows)
	rows := w.axis(v.Rows, v.ValuesOnRows)
	if columns == "" { // MDX has no rows without columns
		columns = w.axis(v.Columns, true)
		rows = w.axis(v.Rows, false)
	}
	text := "SELECT\n  " + indent(columns) + " ON COLUMNS"
	if rows != "" {
		text += ",\n  " + indent(rows) + " ON ROWS"
	}
	text += "\nFROM " + from
	if where != "" {
		text += "\nWHERE " + where
	}
	return text, nil
}

func (w writer) hierarchy(uniqueName string) olap.HierarchyInfo {
	for _, dimension := range w.cube.Dimensions {
		for _, hierarchy := range dimension.Hierarchies {
			if hierarchy.UniqueName == uniqueName {
				return hierarchy
			}
		}
	}
	return olap.HierarchyInfo{} // the query will say that there is none
}

func (w writer) axis(fields []field, withValues bool) string {
	if len(fields) == 0 && withValues {
		return braces(w.Values...)
	}
	if len(fields) == 0 {
		return ""
	}
	set := w.nest(fields)
	if withValues {
		set = call("Crossjoin", set, braces(w.Values...))
	}
	if w.Empty {
		return set
	}
	return "NON EMPTY " + set
}

// nest gives each member of the first field the rest, and then their total.
func (w writer) nest(fields []field) string {
	set := fields[0].members(w.start(fields[0]))
	inner := fields[1:]
	if slices.ContainsFunc(inner, func(f field) bool { return len(f.By) > 0 && f.Sort != "" }) {
		// The inner order is worked out anew under each outer member.
		set = call("Generate", set, call("Crossjoin", braces(fields[0].current()), w.nest(inner)))
	} else if len(inner) > 0 {
		set = call("Crossjoin", set, w.nest(inner))
	}
	var total []string
	for _, f := range fields {
		total = append(total, w.hierarchy(f.Hierarchy).AllMember)
	}
	if !w.Totals || slices.Contains(total, "") {
		return set
	}
	return braces(set, tuple(total))
}

func (f field) current() string { return f.Hierarchy + ".CurrentMember" }

// start returns the members that a field shows before any is expanded.
func (w writer) start(f field) string {
	hierarchy := w.hierarchy(f.Hierarchy)
	levels := slices.DeleteFunc(slices.Clone(hierarchy.Levels), func(level olap.LevelInfo) bool { return level.All })
	switch {
	case !hierarchy.ParentChild || len(levels) > 1:
		return f.Level + ".Members"
	case hierarchy.AllMember != "": // in Mondrian's dialect, one level holds every generation
		return hierarchy.AllMember + ".Children"
	}
	return call("Filter", f.Level+".Members", f.current()+".Parent IS NULL")
}

// members sorts, cuts and expands a field's set.
func (f field) members(set string) string {
	key := f.current() + ".Name"
	order := "ASC"
	if f.Sort == "descending" {
		order = "DESC"
	}
	if len(f.By) > 0 {
		key = tuple(f.By)
	}
	if f.Sort != "" && f.Top > 0 && len(f.By) > 0 {
		function := map[string]string{"ASC": "BottomCount", "DESC": "TopCount"}[order]
		set = call(function, call("Filter", set, "NOT IsEmpty("+key+")"), fmt.Sprint(f.Top), key)
	} else if f.Sort != "" {
		set = call("Order", set, key, "B"+order)
	}
	drill := func(set string) string { return call("DrilldownMember", set, braces(f.Expanded...), "RECURSIVE") }
	switch {
	case len(f.Expanded) == 0:
		return set
	case f.Sort == "":
		return drill(set)
	}
	return call("Generate", set, call("Order", drill(braces(f.current())), key, order))
}

// filters puts a hierarchy that is on an axis in a subselect, so that its totals
// follow the filter, and any other in the slicer.
func (w writer) filters(ctx context.Context) (from, where string, err error) {
	var subselect []string
	for _, f := range w.Filters {
		if len(f.Members) == 0 {
			continue
		}
		set, err := w.admitted(ctx, f)
		switch {
		case err != nil:
			return "", "", err
		case slices.ContainsFunc(slices.Concat(w.Rows, w.Columns), func(shown field) bool { return shown.Hierarchy == f.Hierarchy }):
			subselect = append(subselect, fmt.Sprintf("%s ON %d", set, len(subselect)))
		case where == "":
			where = set
		default:
			where = call("Crossjoin", where, set)
		}
	}
	from = syntax.Quote(w.cube.Name)
	if len(subselect) > 0 {
		from = "(\n  SELECT " + indent(strings.Join(subselect, ",\n  ")) + "\n  FROM " + from + ")"
	}
	return from, where, nil
}

// admitted returns the chosen members or, to exclude them, the fewest members
// that cover all else: the other children of each of their ancestors.
func (w writer) admitted(ctx context.Context, f filter) (string, error) {
	var chosen []string
	for _, m := range f.Members {
		chosen = append(chosen, m.ID)
	}
	if !f.Exclude {
		return braces(chosen...), nil
	}
	var candidates, dropped []string
	if hierarchy := w.hierarchy(f.Hierarchy); hierarchy.ParentChild {
		return "", errors.New("members of a parent-child hierarchy cannot be excluded; choose those to keep")
	} else if hierarchy.AllMember == "" && len(hierarchy.Levels) > 0 {
		candidates = append(candidates, hierarchy.Levels[0].UniqueName+".Members")
	}
	excluded := map[string]bool{}
	for _, id := range chosen {
		excluded[id] = true
	}
	for _, id := range chosen {
		ancestors, err := w.conn.Members(ctx, provider.MemberQuery{Cube: w.cube.Name, Of: id, Relatives: olap.Ancestors})
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(ancestors, func(m *provider.Member) bool { return excluded[m.UniqueName] }) {
			continue
		}
		dropped = append(dropped, id)
		for _, ancestor := range ancestors {
			if children := ancestor.UniqueName + ".Children"; !slices.Contains(candidates, children) {
				candidates = append(candidates, children)
				if ancestor.Kind != olap.AllMember {
					dropped = append(dropped, ancestor.UniqueName)
				}
			}
		}
	}
	return call("Except", braces(candidates...), braces(dropped...)), nil
}

func tuple(members []string) string {
	if len(members) == 1 {
		return members[0]
	}
	return enclose("(", members, ")")
}

func braces(items ...string) string { return enclose("{", items, "}") }

func call(function string, args ...string) string { return enclose(function+"(", args, ")") }

// enclose puts items on one line if they fit, and otherwise each on its own.
func enclose(open string, items []string, end string) string {
	const width = 76
	if line := strings.Join(items, ", "); len(open)+len(line) <= width && !strings.Contains(line, "\n") {
		return open + line + end
	}
	return open + indent("\n"+strings.Join(items, ",\n")) + end
}

// indent moves lines to the right, but leaves a line break inside a name alone.
func indent(text string) string {
	var out strings.Builder
	inName := false
	for i := 0; i < len(text); i++ {
		out.WriteByte(text[i])
		switch {
		case inName && strings.HasPrefix(text[i:], "]]"):
			out.WriteByte(']')
			i++
		case text[i] == '[' || text[i] == ']':
			inName = text[i] == '['
		case text[i] == '\n' && !inName:
			out.WriteString("  ")
		}
	}
	return out.String()
}
