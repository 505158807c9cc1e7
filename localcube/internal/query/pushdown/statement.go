package pushdown

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/olap"
)

// statement is a SELECT in the making.
type statement struct {
	dialect    dialect.Dialect
	items      []string
	groups     []string // the places of the items to group by, from 1
	conditions []string
}

// add returns the place of an item in a row of the result.
func (s *statement) add(item string) int {
	if i := slices.Index(s.items, item); i >= 0 {
		return i
	}
	s.items = append(s.items, item)
	return len(s.items) - 1
}

// group is add for an item that rows are grouped by.
func (s *statement) group(item string) int {
	i := s.add(item)
	if place := strconv.Itoa(i + 1); !slices.Contains(s.groups, place) {
		s.groups = append(s.groups, place)
	}
	return i
}

// groupValues groups by a field, so that no two values that are read as
// different come together.
func (s *statement) groupValues(f *input.LiveField) int {
	if f.Format.Type == olap.Text && s.dialect != dialect.Trino {
		s.group(s.dialect.Bytewise(f.SQL))
	}
	return s.group(s.dialect.Raw(f.SQL))
}

func (s *statement) write(facts *input.Live, grouped bool) (string, error) {
	rest, err := facts.From(s.conditions)
	if grouped && len(s.groups) > 0 {
		rest += " GROUP BY " + strings.Join(s.groups, ", ")
	}
	if len(s.items) == 0 {
		s.add("1")
	}
	return s.dialect.Select(s.items, rest, 0), err
}

var long = regexp.MustCompile(`'[^' ]{40}[^' ]+'|IN \([^()]{80}[^()]+\)`)

// abridge cuts the long lists and tables out of a statement, to show it.
func abridge(sql string) string {
	const most = 2000
	sql = long.ReplaceAllStringFunc(sql, func(s string) string {
		return strings.ToValidUTF8(s[:30], "") + "..." + s[len(s)-1:]
	})
	if len(sql) > most {
		return fmt.Sprintf("%s ... %s", strings.ToValidUTF8(sql[:most/2], ""), strings.ToValidUTF8(sql[len(sql)-most/2:], ""))
	}
	return sql
}
