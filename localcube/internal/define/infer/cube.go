package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// A column with more values than mostLevelValues, and a value for every other
// row, tells rows apart and does not group them.
const mostLevelValues = 1000

// cubeGuesser finds a use for each column of one table of facts.
type cubeGuesser struct {
	*guesser
	definition.Cube
	facts                *table
	dimensions, measures names
	places               map[string]int // of each dimension's first column, to list them in the data's order
}

func (g *guesser) cube(name string, facts *table) definition.Cube {
	c := &cubeGuesser{
		guesser: g, Cube: definition.Cube{Name: name, From: facts.name}, facts: facts,
		dimensions: names{"measures": true}, measures: names{}, places: map[string]int{},
	}
	var groupings, counted []*column
	for _, col := range facts.columns {
		u := classify(col)
		tooMany := col.distinct() > mostLevelValues && col.distinct()*2 > facts.rows
		switch ref := facts.referenceBy(col); {
		case ref != nil && (u != day || ref.to.key.kind != olap.Date || len(ref.to.columns) > 1):
			c.link(ref)
		case u == amount || u == reading:
			c.measure(col, u)
		case u == day:
			c.calendar(col)
		case u == blank:
			c.note(col, "is left out: it is empty")
		case u == remark && (col.distinct()*2 > facts.rows || col.isNumeric()), tooMany && (u != code || col.isUnique()):
			c.note(col, "is left out: it describes single rows")
		default:
			c.caution(col)
			if u == code && !col.isUnique() && col.distinct() > 1 && endsIn("id no nr number # "+thingWords, col.words) {
				counted = append(counted, col)
			}
			if !tooMany {
				groupings = append(groupings, col)
			}
		}
	}
	c.group(groupings)
	c.Measures = append(c.Measures, definition.Measure{Name: c.measures.take("Rows", "Row Count"), Count: "*", Format: "#,##0"})
	for _, col := range counted {
		name := c.measures.take(without(codeWords, col.name) + " Count")
		c.Measures = append(c.Measures, definition.Measure{Name: name, DistinctCount: col.name, Format: "#,##0"})
	}
	slices.SortStableFunc(c.Dimensions, func(a, b definition.Dimension) int { return cmp.Compare(c.places[a.Name], c.places[b.Name]) })
	return c.Cube
}

func (c *cubeGuesser) note(col *column, what string) {
	c.warn("column %q of %s %s", col.name, c.facts.name, what)
}

// caution warns where a column that groups the facts would make their totals mislead.
func (c *cubeGuesser) caution(col *column) {
	total := slices.IndexFunc(col.values, func(v olap.Value) bool { return typing.TotalIn([]byte(v.String())).Plain })
	unread := slices.IndexFunc(col.values, func(v olap.Value) bool { return !v.IsEmpty() && !typing.IsNumber(v.String()) })
	switch {
	case col.kind != olap.Text:
	case total >= 0 && col.distinct() > 1 && c.facts.has(amount):
		c.note(col, fmt.Sprintf("has the value %s: if those rows add up others, they count twice (the setting is `totals`)",
			typing.Quote(col.values[total].String())))
	case endsIn(currencyWords, col.words) && col.distinct() > 1 && c.facts.has(amount):
		c.note(col, "has several values: a total across them mixes currencies")
	case unread >= 0 && endsIn(amountWords, col.words) &&
		col.share(func(v olap.Value) bool { return strings.ContainsAny(v.String(), "0123456789") }) > 0.5:
		c.note(col, fmt.Sprintf("is a dimension and no measure, since %s is not a number", typing.Quote(col.values[unread].String())))
	}
}

func (c *cubeGuesser) add(d definition.Dimension, first *column) {
	c.Dimensions = append(c.Dimensions, d)
	c.places[d.Name] = slices.Index(c.facts.columns, first)
}

func (c *cubeGuesser) measure(col *column, u use) {
	m := definition.Measure{Format: "#,##0.00"}
	name := title(col.name)
	switch {
	case u == reading || anyIn(standingWords, col.words) && c.facts.has(day):
		if !anyIn("avg average mean", col.words) {
			name = "Average " + name
		}
		m.Name = c.measures.take(name)
		m.Avg = col.name
	case col.kind == olap.Integer:
		m.Name = c.measures.take(name)
		m.Sum = col.name
		m.Format = "#,##0"
	default:
		m.Name = c.measures.take(name)
		m.Sum = col.name
	}
	if col.scale > 2 && col.within(-1, 1) {
		m.Format = "0." + strings.Repeat("0", int(min(col.scale, 6)))
	}
	c.Measures = append(c.Measures, m)
}

func (c *cubeGuesser) calendar(col *column) {
	name := c.dimensions.take(title(col.name))
	if col.spansCenturies() {
		c.note(col, "gets no calendar: it has dates before 1800 or after 2200")
		c.add(definition.Dimension{Name: name, Levels: []definition.Level{{Name: name, Column: col.name}}}, col)
		return
	}
	c.allowNulls(col)
	c.add(definition.Dimension{Name: name, Date: col.name}, col)
}

// allowNulls keeps the rows that have no key in col, or may have none past the sample.
func (c *cubeGuesser) allowNulls(col *column) {
	if col.nulls > 0 {
		c.note(col, "is empty in some rows: they go under the member Unknown")
	}
	if col.nulls > 0 || c.facts.partial {
		c.BadRows.NullKey = definition.Unknown
	}
}

func (c *cubeGuesser) link(ref *reference) {
	shared := c.shared(ref.to)
	d := definition.Dimension{Name: shared}
	role := without(codeWords, ref.via.name)
	if !slices.Equal(ref.via.words, ref.to.key.words) && !isAbout(ref.to, ref.via) {
		d.Name = role
	}
	if d.Name = c.dimensions.take(d.Name, title(ref.via.name)); d.Name != shared {
		d.Use = shared
	}
	if ref.via.name != ref.to.key.name {
		d.Via = []string{ref.via.name}
	}
	if ref.orphans {
		c.note(ref.via, "has values that "+ref.to.name+" lacks: their rows go under the member Unknown")
		c.BadRows.UnknownKey = definition.Unknown
	}
	c.allowNulls(ref.via)
	c.add(d, ref.via)
}

// group makes dimensions of the columns that sort the facts into groups.
func (c *cubeGuesser) group(columns []*column) {
	levels := slices.DeleteFunc(pair(columns), func(l level) bool {
		numbersRows := l.label == nil && l.key.isUnique() && classify(l.key) == code &&
			(l.key.isSerial() || endsIn("id uuid guid", l.key.words)) &&
			len(columns)+len(c.Dimensions) > 1
		if numbersRows {
			c.note(l.key, "is left out: it only tells rows apart")
		}
		return numbersRows
	})
	for _, chain := range chains(levels) {
		d := definition.Dimension{Name: c.dimensions.take(chainName(chain), chain[len(chain)-1].name())}
		taken := names{}
		for _, l := range chain {
			d.Levels = append(d.Levels, c.level(c.facts.name, l, taken))
		}
		c.add(d, chain[0].key)
	}
}
