// Package infer proposes a definition for data that comes without one.
//
// It looks at the first rows of each table. Names are hints and values are
// evidence. A wrong guess at a hierarchy costs only looks, since a member is
// identified by its path; whatever is left out is named in the warnings.
package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
)

// Options steer [Definition].
type Options struct {
	// Name is that of the file or database, which a lone table's cube takes.
	Name string
	// Tables limits the search to these; nil takes all.
	Tables []string
}

// sampleRows is the most rows to look at in each table.
const sampleRows = 200_000

type guesser struct {
	def        *definition.Definition
	dialect    string
	tables     names
	dimensions map[*table]string // the shared dimension that each table became
	sharedBy   names
}

// Definition returns a definition for the tables of a source, without its Source.
func Definition(ctx context.Context, src *input.Source, o Options) (*definition.Definition, error) {
	g := &guesser{
		def: &definition.Definition{Name: title(cmp.Or(o.Name, "Data"))}, dialect: src.Dialect(),
		tables: names{}, dimensions: map[*table]string{}, sharedBy: names{"measures": true},
	}
	tables, err := g.survey(ctx, src, o)
	if err != nil {
		return nil, err
	}
	findReferences(tables)
	cubes := names{}
	for _, facts := range factTables(tables) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		name := title(strings.Join(slices.DeleteFunc(split(facts.name), isFactWord), " "))
		if len(tables) == 1 && o.Name != "" && isSheetName(facts.name) || name == title("") {
			name = g.def.Name
		}
		g.def.Cubes = append(g.def.Cubes, g.cube(cubes.take(name), g.withHeaders(facts)))
	}
	g.inlineLoneDimensions()
	return g.def, nil
}

func isFactWord(word string) bool { return anyIn("fact facts fct", []string{strings.ToLower(word)}) }

func isSheetName(name string) bool {
	return anyIn("sheet tabelle feuil hoja foglio blad", []string{strings.ToLower(strings.TrimRight(name, "0123456789 "))})
}

func (g *guesser) warn(format string, args ...any) {
	g.def.Warnings = append(g.def.Warnings, fmt.Sprintf(format, args...))
}

// survey samples the tables. Of several, one that cannot be read is passed over,
// unless a setting would let it be: it may be the one with the facts.
func (g *guesser) survey(ctx context.Context, src *input.Source, o Options) ([]*table, error) {
	list := o.Tables
	if len(list) == 0 {
		var err error
		if list, err = src.Tables(ctx); err != nil {
			return nil, err
		}
	}
	var tables []*table
	firstErr := errors.New("there are no tables or data files to infer a cube from")
	for i, from := range g.mergeSeries(ctx, src, list) {
		t, err := profile(ctx, src, input.Table{Name: cmp.Or(from.From, from.Name)})
		switch {
		case err == nil:
			t.name = g.tables.take(from.Name)
			tables = append(tables, t)
			if from.From != "" {
				g.describe(t.name).From = from.From
			}
		case ctx.Err() != nil || len(o.Tables) > 0 || needsSetting(err):
			return nil, err
		default:
			g.warn("%s is left out: %v", from.Name, err)
			if i == 0 {
				firstErr = err
			}
		}
	}
	if len(tables) == 0 {
		return nil, firstErr
	}
	return tables, nil
}

// needsSetting reports whether a table has failed for want of a setting. One
// with no header, or of several sheets, is more likely a note or a report.
func needsSetting(err error) bool {
	setting, ok := errors.AsType[errs.ReadAdvice](err)
	return ok && setting.Key != "headerRow" && setting.Key != "sheet"
}

// mergeSeries makes one table of files that have the same columns and names
// that differ in their numbers only, such as sales_2024.csv and sales_2025.csv.
func (g *guesser) mergeSeries(ctx context.Context, src *input.Source, list []string) []definition.Table {
	stem := func(name string) string {
		return strings.TrimRightFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	}
	var tables []definition.Table
	merged := map[string]bool{}
	for _, name := range list {
		series := slices.DeleteFunc(slices.Clone(list), func(other string) bool { return stem(other) != stem(name) })
		if merged[stem(name)] {
			continue
		}
		if pattern := patternOf(ctx, src, stem(name), series); pattern != "" {
			g.warn("%s are read as one table", strings.Join(series, ", "))
			tables = append(tables, definition.Table{Name: stem(name), From: pattern})
			merged[stem(name)] = true
		} else {
			tables = append(tables, definition.Table{Name: name})
		}
	}
	return tables
}

// patternOf returns the pattern that matches just the files of a series, or "".
func patternOf(ctx context.Context, src *input.Source, stem string, series []string) string {
	if len(series) < 2 || stem == "" || slices.Contains(series, stem) {
		return ""
	}
	var files, header []string
	for _, name := range series {
		own, filesErr := src.Files(ctx, input.Table{Name: name})
		columns, err := src.Columns(ctx, input.Table{Name: name})
		var theirs []string
		for _, c := range columns {
			theirs = append(theirs, strings.ToLower(c.Name))
		}
		if filesErr != nil || err != nil || len(own) != 1 || header != nil && !slices.Equal(header, theirs) {
			return "" // sampling it will say what is wrong
		}
		files = append(files, own[0])
		header = theirs
	}
	pattern := series[0][:len(stem)+1]
	if unicode.IsDigit(rune(pattern[len(stem)])) {
		pattern = stem
	}
	pattern += "[0-9]*" + path.Ext(files[0])
	matched, err := src.Files(ctx, input.Table{Name: pattern})
	if err != nil || !slices.Equal(slices.Sorted(slices.Values(matched)), slices.Sorted(slices.Values(files))) {
		return ""
	}
	return pattern
}

// factTables returns the tables that become cubes, the most likely first.
func factTables(tables []*table) []*table {
	facts := slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return t.referenced && (!t.isHeader() || !t.has(amount)) })
	if len(facts) == 0 { // they refer to each other in a ring
		facts = tables
	}
	slices.SortStableFunc(facts, func(a, b *table) int {
		return cmp.Or(cmp.Compare(min(len(b.references), 1), min(len(a.references), 1)), cmp.Compare(b.rows, a.rows))
	})
	return facts
}

// shared returns the name of the dimension that a table makes.
func (g *guesser) shared(t *table) string {
	if g.dimensions[t] == "" {
		d := g.tableDimension(t)
		d.Name = g.sharedBy.take(d.Name)
		g.dimensions[t] = d.Name
		g.def.Dimensions = append(g.def.Dimensions, d)
	}
	return g.dimensions[t]
}

// inlineLoneDimensions moves a shared dimension that is used once into its cube.
func (g *guesser) inlineLoneDimensions() {
	g.def.Dimensions = slices.DeleteFunc(g.def.Dimensions, func(shared definition.Dimension) bool {
		var uses []*definition.Dimension
		for _, cube := range g.def.Cubes {
			for i, d := range cube.Dimensions {
				if cmp.Or(d.Use, d.Name) == shared.Name && d.Date == "" && len(d.Levels) == 0 {
					uses = append(uses, &cube.Dimensions[i])
				}
			}
		}
		if len(uses) == 1 {
			shared.Name = uses[0].Name
			shared.Via = uses[0].Via
			*uses[0] = shared
		}
		return len(uses) == 1
	})
}
