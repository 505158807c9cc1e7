package ddl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/olap"
)

// slot is something of a cube that takes a column.
type slot struct {
	part     syntax.Node // a measure, a level or a time dimension
	role     role
	property string
}

type role uint8

const (
	name role = iota // also a measure's or a property's value
	key
)

// spelling is one way to write a slot.
type spelling struct {
	slot
	segments []string
}

func (s spelling) String() string {
	quoted := make([]string, len(s.segments))
	for i, text := range s.segments {
		quoted[i] = syntax.Quote(text)
	}
	return strings.Join(quoted, ".")
}

func spellings(create *syntax.CreateCube) (all []spelling) {
	add := func(s slot, paths [][]string, suffix ...string) {
		for _, path := range paths {
			all = append(all, spelling{s, slices.Concat(path, suffix)})
		}
	}
	addRoles := func(part syntax.Node, paths ...[]string) {
		add(slot{part: part}, paths)
		add(slot{part: part}, paths, "NAME")
		add(slot{part: part, role: key}, paths, "KEY")
	}
	for _, m := range create.Measures {
		add(slot{part: m}, [][]string{{"Measures", m.Name}, {m.Name}})
	}
	for _, d := range create.Dimensions {
		if d.Type == "TIME" {
			addRoles(d, []string{d.Name})
		}
		for _, h := range d.Hierarchies {
			if d.Type == "TIME" && h.Name != "" {
				addRoles(d, []string{d.Name, h.Name})
			}
			for _, l := range h.Levels {
				if l.Type == "ALL" {
					continue
				}
				paths := [][]string{{d.Name, l.Name}, {l.Name}}
				if h.Name != "" {
					paths = append(paths, []string{d.Name, h.Name, l.Name})
				}
				addRoles(l, paths...)
				for _, p := range l.Properties {
					add(slot{part: l, property: p}, paths, p)
				}
			}
		}
	}
	return all
}

// binding names the columns of the SELECT, and gives each slot its own.
type binding struct {
	columns []string
	of      map[slot]string
}

// longestName is the most bytes that every database allows a column's name.
const longestName = 63

func bind(create *syntax.CreateCube, targets []*syntax.Name) (*binding, error) {
	b := &binding{of: map[slot]string{}}
	known := spellings(create)
	for i, target := range targets {
		column := "column " + strconv.Itoa(i+1)
		if len(target.Segments) > 1 || !target.Segments[0].Is("SKIPONECOLUMN") {
			found, err := find(known, target)
			if err != nil {
				return nil, err
			}
			if b.of[found.slot] != "" {
				return nil, refuse(olap.ErrBadRequest, target, "%s has a column already; to leave one out, write SKIPONECOLUMN", target)
			}
			if telling := column + " for " + strings.Join(found.segments, " "); len(telling) <= longestName {
				column = telling
			}
			b.of[found.slot] = column
		}
		b.columns = append(b.columns, column)
	}
	return b, nil
}

func find(known []spelling, target *syntax.Name) (spelling, error) {
	var found []spelling
	var texts []string
	for _, s := range known {
		texts = append(texts, s.String())
		if slices.EqualFunc(s.segments,
			target.Segments, func(text string, s syntax.Segment) bool { return strings.EqualFold(text, s.Text) }) {
			found = append(found, s)
		}
	}
	if len(found) == 0 {
		var written spelling
		for _, s := range target.Segments {
			written.segments = append(written.segments, s.Text)
		}
		return written, &olap.Error{
			Kind: olap.ErrUnknownName, Span: target.Pos(), Suggestion: suggest.Nearest(written.String(), slices.Values(texts)),
			Message: "the cube has no level, measure, property or time dimension " + written.String(),
		}
	}
	if slices.ContainsFunc(found, func(s spelling) bool { return s.slot != found[0].slot }) {
		return spelling{}, refuse(olap.ErrBadRequest, target,
			"%s names more than one part of the cube: write its dimension and hierarchy, or Measures, before it", target)
	}
	return found[0], nil
}

// renamed returns the SELECT with new names for its columns, whose own may
// repeat or be missing.
func renamed(d dialect.Dialect, insert *syntax.InsertInto, columns []string) (string, error) {
	tokens := d.Tokens(insert.SQL)
	if len(tokens) == 0 || !tokens[0].Is("SELECT", "WITH", "VALUES") && tokens[0].Text != "(" {
		return "", refuse(olap.ErrUnsupported, insert, "the rows of INSERT INTO must come from a SELECT")
	}
	if n, known := countColumns(tokens); known && n != len(columns) {
		return "", refuse(olap.ErrBadRequest, insert,
			"the targets number %d and the columns of the SELECT %d: they pair up in order, and SKIPONECOLUMN leaves a column out",
			len(columns), n)
	}
	quoted := make([]string, len(columns))
	for i, c := range columns {
		quoted[i] = d.Quote(c)
	}
	list := strings.Join(quoted, ", ")
	alias := d.Quote("pivot rows")
	query := d.Embed(insert.SQL)
	if d == dialect.SQLServer { // it has no WITH in a subquery
		return "SELECT " + list + " FROM " + query + " " + alias + " (" + list + ")", nil
	}
	return "WITH " + alias + " (" + list + ") AS " + query + " SELECT " + list + " FROM " + alias, nil
}

// countColumns counts the items of a select list, unless one is a star.
func countColumns(tokens []dialect.Token) (n int, known bool) {
	depth := 0
	for i, t := range tokens {
		switch {
		case t.Text == "(" || t.Text == "[":
			depth++
		case t.Text == ")" || t.Text == "]":
			depth--
		case depth > 0:
		case n == 0:
			if t.Is("SELECT") {
				n = 1
			}
		case t.Is("FROM") && !tokens[i-1].Is("DISTINCT"), t.Is("UNION", "INTERSECT", "EXCEPT", "WHERE", "ORDER"):
			return n, true
		case t.Text == ",":
			n++
		case t.Text == "*" && (i+1 == len(tokens) || tokens[i+1].Text == "," || tokens[i+1].Is("FROM")):
			return 0, false
		}
	}
	return n, n > 0
}
