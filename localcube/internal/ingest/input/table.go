package input

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// table is a relation and what has been learned of its types.
type table struct {
	source *Source
	name   Table

	// learning is held while the relation is opened, sampled or surveyed. That may be
	// as slow as any query, so whoever waits for it can give up.
	learning *semaphore.Weighted
	relation relation
	settings *settings
	names    []string
	fixed    map[pick]Field // from the setting "types"
	// precisions has, for a query over files, those of its columns.
	precisions []rounding.Precision

	mu    sync.Mutex
	known map[pick]*knowledge
	told  map[request]source.Column // what callers rely on
	// survey is the files that were read whole to find types, now or by an earlier
	// read. Proven has the formats which that one found, where the first rows give narrower ones.
	survey *surveyMark
	proven map[request]typing.Format
}

// knowledge is what is known of a pick.
type knowledge struct {
	declared source.Column
	profile  typing.Profile
	extent   extent
}

// extent is how many of the rows a profile has seen.
type extent uint8

const (
	noRows extent = iota
	firstRows
	allRows
)

// request is a field with its name looked up.
type request struct {
	pick
	kind  Kind
	scale uint8
}

func (t *table) open(ctx context.Context) error {
	if err := t.learning.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.learning.Release(1)
	if t.relation != nil {
		return nil
	}
	var err error
	if t.settings, err = newSettings(t.name.Options, t.source.config.Options, t.source.warn); err != nil {
		return err
	}
	rows, err := t.find(ctx)
	if err != nil {
		return err
	}
	if sql, ok := rows.(*sqlTable); ok {
		sql.alias = cmp.Or(t.name.Alias, sql.alias)
	}
	t.names = namesOf(rows.columns())
	t.fixed = map[pick]Field{}
	t.known = map[pick]*knowledge{}
	t.told = map[request]source.Column{}
	t.proven = map[request]typing.Format{}
	for i, c := range rows.columns() {
		t.known[pick{column: i}] = &knowledge{declared: c}
	}
	if err := t.fixTypes(rows); err != nil {
		return err
	}
	t.relation = rows
	return nil
}

// fixTypes applies the setting "types", in which the table's own entries win
// over those for all tables, however each spells a column's name.
func (t *table) fixTypes(rows relation) error {
	types := t.settings.Types
	own := func(name string) bool { return t.name.Options.Types[name] != "" }
	namedAs := map[int]string{}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		column, found := findName(name, t.names)
		switch earlier, taken := namedAs[column]; {
		case !found && own(name) && t.name.SQL == "":
			return fmt.Errorf("`types`: %w", notFound(t.title(rows), "column", name, t.names))
		case !found, taken && own(earlier) && !own(name):
		case taken && own(earlier) == own(name) && types[earlier] != types[name]:
			return fmt.Errorf("`types`: %q and %q are both the column %q of %s: keep one", earlier, name, t.names[column], t.title(rows))
		default:
			namedAs[column] = name
			t.fixed[pick{column: column}], _ = parseType(types[name]) // checked with the settings
		}
	}
	return nil
}

func (t *table) find(ctx context.Context) (relation, error) {
	if t.name.SQL == "" {
		return t.source.catalog.relation(ctx, t.name.Name, t.settings)
	}
	name := cmp.Or(t.name.Name, t.name.Alias, "query")
	if d, ok := t.source.catalog.(*database); ok {
		return d.open(ctx, d.Dialect.Embed(t.name.SQL), name)
	}
	rows, precisions, err := t.source.stageQuery(ctx, t.name, name)
	t.precisions = precisions
	return rows, err
}

// title names the table in messages.
func (t *table) title(rows relation) string {
	switch files, ok := rows.(*fileSet); {
	case ok && len(files.names) == 1:
		return files.names[0]
	case ok && t.name.Name == "":
		return files.folder.only
	}
	return "table " + cmp.Or(t.name.Name, t.name.Alias)
}

// label names a pick in messages.
func (t *table) label(p pick) string {
	if p.isExpression() {
		return "expression " + typing.Quote(p.sql)
	}
	return "column " + t.names[p.column]
}

// lookUp finds a field's column, or learns what a database declares of its expression.
func (t *table) lookUp(ctx context.Context, f Field) (request, error) {
	r := request{pick: pick{sql: f.SQL}, kind: f.As, scale: f.Scale}
	if f.SQL == "" {
		var found bool
		if r.column, found = findName(f.Column, t.names); !found {
			return r, notFound(t.title(t.relation), "column", f.Column, t.names)
		}
		return r, nil
	}
	t.mu.Lock()
	k := t.known[r.pick]
	t.mu.Unlock()
	if k != nil {
		return r, nil
	}
	k = &knowledge{}
	if sql, ok := t.relation.(*sqlTable); ok {
		columns, err := sql.describe(ctx, sql.expression(r.pick))
		if err != nil {
			return r, fmt.Errorf("%s: %w", t.label(r.pick), err)
		}
		k.declared = columns[0]
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.known[r.pick] = k
	return r, nil
}

// wish combines what a reader asks for with the settings and the declared type.
// It reports whether the values have a say too.
func (t *table) wish(r request) (wish typing.Request, open bool) {
	declared := t.known[r.pick].declared
	kind := r.kind
	scale := r.scale
	for _, given := range []Field{t.fixed[r.pick], {As: KindFor(declared.Type), Scale: declared.Scale}} {
		if kind == Any || kind == Number && given.As >= Integer && given.As <= Float {
			kind = given.As
			scale = given.Scale
		}
	}
	wish = typing.Request{Number: kind == Number, Scale: scale, Days: kind == Day, Set: t.settings.habits}
	wish.Type = [...]olap.Type{
		Integer: olap.Integer, Decimal: olap.Decimal, Float: olap.Float, Text: olap.Text,
		Boolean: olap.Boolean, Timestamp: olap.Date, Day: olap.Date,
	}[kind]
	spelled := declared.Type == olap.Empty || declared.Type == olap.Text
	if !spelled { // text among values with a type is a program's
		wish.Set.Mark = cmp.Or(wish.Set.Mark, '.')
	}
	return wish, spelled && kind != Text && kind != Boolean
}

// format settles a request by a profile of its pick. The caller holds mu.
func (t *table) format(r request, profile *typing.Profile) (typing.Format, *typing.Doubt) {
	wish, _ := t.wish(r)
	if format, doubt := profile.Format(wish); doubt == nil {
		return format, nil
	}
	var others []*typing.Profile
	for p, k := range t.known {
		if !p.isExpression() && t.fixed[p].As != Text {
			others = append(others, &k.profile)
		}
	}
	wish.Shared = typing.Shared(others)
	return profile.Format(wish)
}

// tell returns the format of a request, and notes that a caller relies on its type.
func (t *table) tell(r request) (typing.Format, *typing.Doubt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	format, doubt := t.format(r, &t.known[r.pick].profile)
	t.told[r] = source.Column{Type: format.Type, Scale: format.Scale}
	return format, doubt
}

// findingFor returns what a caller was told of a pick for which it now asks a type.
func (t *table) findingFor(r request, asked olap.Type) finding {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.kind == Any || r.kind == Number || r.kind == Text {
		return finding{}
	}
	isNumber := func(t olap.Type) bool { return t == olap.Integer || t == olap.Decimal || t == olap.Float }
	for _, kind := range []Kind{Any, Number} {
		open := request{pick: r.pick, kind: kind}
		if told, ok := t.told[open]; ok && (told.Type == asked || isNumber(told.Type) && isNumber(asked)) {
			format, _ := t.format(open, &t.known[r.pick].profile)
			return finding{open, format}
		}
	}
	return finding{}
}

func (t *table) everyColumn() []request {
	requests := make([]request, len(t.names))
	for i := range requests {
		requests[i].column = i
	}
	return requests
}

func (t *table) typedColumns(ctx context.Context) ([]source.Column, error) {
	if err := t.learning.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer t.learning.Release(1)
	requests := t.everyColumn()
	if err := t.learn(ctx, requests); err != nil {
		return nil, err
	}
	columns := make([]source.Column, len(requests))
	for i, r := range requests {
		format, _ := t.tell(r) // a doubt matters only to whoever reads the column
		columns[i] = source.Column{Name: t.names[i], Type: format.Type, Scale: format.Scale}
	}
	return columns, nil
}
