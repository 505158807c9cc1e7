// Package discover answers the schema rowsets of XMLA, for Discover and for
// SELECT ... FROM $SYSTEM. Each rowset is declared once, as a table of columns,
// which gives its XML schema, its rows and its entry in DISCOVER_SCHEMA_ROWSETS.
package discover

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/olap"
)

// Metadata is what a connection can see of a database.
type Metadata interface {
	Cubes(ctx context.Context) ([]*olap.CubeInfo, error)
	Members(ctx context.Context, query olap.MemberQuery) ([]*olap.Member, error)
	Functions(ctx context.Context) ([]olap.FunctionInfo, error)
}

// Database is one catalog, at one version.
type Database struct {
	Name        string
	Description string
	Version     string
	Updated     time.Time
	Dialect     olap.Dialect
	Metadata
}

// Status describes the database behind a connection. Its fields are those of provider.Status.
type Status struct {
	Database    string
	Description string
	Databases   []string // all that the connection could have chosen
	Dialect     olap.Dialect
	Version     string    // changes whenever the data may have
	Updated     time.Time // when that version was made; zero if it is not known
	Freshness   olap.Freshness
}

// NewDatabase returns the catalog that has a status.
func NewDatabase(s Status, metadata Metadata) *Database {
	return &Database{
		Name: s.Database, Description: s.Description, Version: s.Version, Updated: s.Updated, Dialect: s.Dialect, Metadata: metadata,
	}
}

// Server is what one caller can see of a server.
type Server struct {
	URL           string
	Authenticated bool
	User          string
	Catalogs      []string
	Catalog       string // the one that the caller chose, or "" for all
	Open          func(ctx context.Context, catalog string) (*Database, error)
}

// Restrictions maps a restriction's name to the values that it admits.
type Restrictions map[string][]string

// Column describes a column of a rowset.
type Column struct {
	Name string
	Type string // in XML Schema, or "uuid"
	// Parts, if set, makes the column a list of records with these fields. Its
	// text has ", " between the records and a space between their fields.
	Parts []string
}

// Result is a rowset. Rows reuses one slice.
type Result struct {
	Name    string
	Columns []Column
	Rows    iter.Seq[[]olap.Value]
}

// table declares a rowset.
type table struct {
	name, guid, doc string
	// restrictions are in the order that OLE DB gives them, since its clients
	// pass them by position. A name that is no column's is one of [selectors].
	restrictions []string
	columns      []column
	objects      func(*query) ([]object, error)
}

type column struct {
	Column
	value func(*object) olap.Value
}

// query is a Discover in progress.
type query struct {
	ctx          context.Context //nolint:containedctx // it lives for one call
	server       *Server
	restrictions Restrictions
}

func tables() []*table {
	return []*table{
		dataSources(), properties(), schemaRowsets(), enumerators(), keywords(), literals(),
		catalogs(), schemata(), dbTables(), providerTypes(),
		cubes(), dimensions(), hierarchies(), levels(), measures(), memberProperties(), members(),
		sets(), kpis(), measureGroups(), measureGroupDimensions(), functions(), actions(),
	}
}

// Names lists the rowsets.
func Names() (names []string) {
	for _, t := range tables() {
		names = append(names, t.name)
	}
	return names
}

func lookup(name string) (*table, *olap.Error) {
	for _, t := range tables() {
		if strings.EqualFold(t.name, name) {
			return t, nil
		}
	}
	return nil, unknown(name, Names(), "there is no rowset %s", name)
}

func unknown(name string, candidates []string, format string, args ...any) *olap.Error {
	return &olap.Error{
		Kind: olap.ErrUnknownName, Message: fmt.Sprintf(format, args...), Suggestion: suggest.Nearest(name, slices.Values(candidates)),
	}
}

// Discover returns the rows of a rowset that all the restrictions admit. Values
// are compared ignoring case, and an empty one restricts nothing.
func Discover(ctx context.Context, server *Server, name string, restrictions Restrictions) (*Result, error) {
	t, missing := lookup(name)
	if missing != nil {
		return nil, missing
	}
	restrictions, err := t.tidy(restrictions)
	if err != nil {
		return nil, err
	}
	q := &query{ctx, server, restrictions}
	objects, err := t.objects(q)
	if err != nil {
		return nil, err
	}
	for name, values := range q.restrictions {
		if admits := t.test(name, values); admits != nil {
			objects = slices.DeleteFunc(objects, func(o object) bool { return !admits(&o) })
		}
	}
	return t.result(objects), nil
}

func (t *table) result(objects []object) *Result {
	r := &Result{Name: t.name, Rows: func(yield func([]olap.Value) bool) {
		row := make([]olap.Value, len(t.columns))
		for i := range objects {
			for j, c := range t.columns {
				row[j] = c.value(&objects[i])
			}
			if !yield(row) {
				return
			}
		}
	}}
	for _, c := range t.columns {
		r.Columns = append(r.Columns, c.Column)
	}
	return r
}

func (t *table) columnNames() (names []string) {
	for _, c := range t.columns {
		names = append(names, c.Name)
	}
	return names
}

func (t *table) column(name string) int { return indexFold(t.columnNames(), name) }

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// tidy spells each restriction as the table does, and drops the empty ones.
func (t *table) tidy(given Restrictions) (Restrictions, error) {
	known := slices.Concat(t.restrictions, t.columnNames())
	tidy := Restrictions{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		values := slices.DeleteFunc(slices.Clone(given[name]), func(v string) bool { return v == "" })
		if len(values) == 0 {
			continue
		}
		i := indexFold(known, name)
		if i < 0 {
			return nil, unknown(name, known, "%s has no restriction %s", t.name, name)
		}
		if _, isMask := selectors()[known[i]]; isMask {
			if _, err := maskOf(values); err != nil {
				return nil, &olap.Error{Kind: olap.ErrBadRequest, Message: "the restriction " + name + " takes a whole number"}
			}
		}
		tidy[known[i]] = append(tidy[known[i]], values...)
	}
	return tidy, nil
}

// test returns what a restriction asks of a row, or nil if it was applied in
// choosing the objects.
func (t *table) test(name string, values []string) func(*object) bool {
	if bits, isMask := selectors()[name]; isMask {
		mask, _ := maskOf(values)
		return func(o *object) bool { return bits == nil || bits(o)&mask != 0 }
	}
	i := t.column(name)
	if i < 0 || t.name == membersRowset && name == memberRestriction {
		return nil
	}
	admitted := map[string]bool{}
	for _, text := range values {
		if b, err := strconv.ParseBool(text); err == nil && t.columns[i].Type == booleanType {
			text = olap.BoolValue(b).String()
		}
		admitted[strings.ToLower(text)] = true
	}
	var last olap.Value // most often the next row has the same
	verdict := admitted[""]
	return func(o *object) bool {
		if v := t.columns[i].value(o); v != last {
			last = v
			verdict = admitted[strings.ToLower(v.String())]
		}
		return verdict
	}
}

// selectors are the restrictions that are masks of bits. Each gives the bits
// that an object has.
func selectors() map[string]func(*object) int64 {
	visibility := func(o *object) int64 {
		if o.named.Hidden {
			return 2
		}
		return 1
	}
	return map[string]func(*object) int64{
		"CUBE_SOURCE":          func(*object) int64 { return 1 }, // a cube, not a dimension seen as one
		"DIMENSION_VISIBILITY": visibility, "HIERARCHY_VISIBILITY": visibility, "LEVEL_VISIBILITY": visibility,
		"MEASURE_VISIBILITY": visibility, "PROPERTY_VISIBILITY": visibility,
		"HIERARCHY_ORIGIN": origin, "LEVEL_ORIGIN": origin, "PROPERTY_ORIGIN": origin,
		"PROPERTY_TYPE": propertyType,
		"TREE_OP":       nil, // applied in choosing the members
	}
}

func maskOf(values []string) (mask int64, err error) {
	for _, v := range values {
		n, err := strconv.ParseInt(strings.TrimSpace(v), 10, 32)
		if err != nil {
			return 0, err
		}
		mask |= n
	}
	return mask, nil
}

// admits reports whether a restriction, if there is one, admits a value.
func (q *query) admits(restriction, value string) bool {
	values, restricted := q.restrictions[restriction]
	return !restricted || indexFold(values, value) >= 0
}
