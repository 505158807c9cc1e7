package replica

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// groupCopier writes the facts of a group: a key column for each link, and then
// a value column for each measure.
type groupCopier struct {
	*copier
	request olap.FactRequest
	links   []*keyEncoder
	counted []*rowset.Dictionary // for each measure: the values of a distinct count, or nil

	// The facts that are not sealed yet. The last may go on in the next chunk.
	pending segment.Rows
	tuples  [][]uint32 // for each many-to-many link, those of the last fact
}

func (c *copier) group(ctx context.Context, id olap.GroupID) error {
	group := &c.schema.Groups[id]
	g := &groupCopier{copier: c, request: olap.FactRequest{Group: id}}
	stored := &catalog.Group{Name: group.Name}
	for _, link := range group.Links {
		l, err := newKeyEncoder(ctx, c.schema, id, link, c.rows[link.Dimension])
		if err != nil {
			return err
		}
		g.links = append(g.links, l)
		g.request.Levels = append(g.request.Levels, l.levels...)
	}
	for m, measure := range c.schema.Measures {
		if measure.Group != id {
			continue
		}
		kind := rowset.Kind{Type: measure.Type, Scale: measure.Scale}
		var counted *rowset.Dictionary
		if measure.Aggregator == olap.DistinctCount {
			counted = rowset.NewDictionary([]rowset.Kind{kind})
		}
		g.request.Measures = append(g.request.Measures, olap.MeasureID(m))
		g.counted = append(g.counted, counted)
		stored.Values = append(stored.Values, kind)
	}
	for _, p := range c.from.Version().Partitions[id] {
		table, err := g.partition(ctx, p.Name)
		if err != nil {
			return err
		}
		if table.Rows() == 0 { // its very name may lie outside what is copied
			continue
		}
		facts, err := c.putTable(table)
		if err != nil {
			return err
		}
		stored.Partitions = append(stored.Partitions, &catalog.Partition{
			Name: p.Name, Storage: definition.MOLAP, Processed: true, Time: c.catalog.Time, Stamp: p.Stamp,
			Rows: table.Rows(), Bytes: table.Bytes(), Bounds: p.Bounds, Facts: facts,
		})
	}
	c.catalog.Groups = append(c.catalog.Groups, stored)
	if err := g.describeKeys(ctx, stored); err != nil {
		return err
	}
	return g.describeMeasures(ctx, stored)
}

func (g *groupCopier) describeKeys(ctx context.Context, stored *catalog.Group) (err error) {
	stored.Links = map[olap.DimensionID]catalog.Link{}
	stored.Bridges = map[string]*catalog.Bridge{}
	for column, l := range g.links {
		d := g.schema.Groups[g.request.Group].Links[column].Dimension
		name := fmt.Sprintf("key %d.%d", g.request.Group, column)
		link := catalog.Link{Column: column}
		count := len(l.rows)
		if l.sets != nil {
			count = len(l.sets)
			link.Bridge = name
			stored.Bridges[name] = &catalog.Bridge{}
			stored.Bridges[name].Pairs, err = g.to.Put(catalog.EncodeArrays(l.starts, l.pairs))
		} else {
			if !l.unmatched {
				count--
			}
			g.catalog.DimensionTables[d].Bindings[name], err = g.to.Put(catalog.EncodeArrays(l.rows[:count]))
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		keys := &rowset.Column{Kind: rowset.Kind{Type: olap.Integer}} // an id is its own key
		for id := range count {
			keys.AddInt(int64(id))
		}
		if err := g.putKeys(ctx, name, rowset.Rows{keys}); err != nil {
			return err
		}
		stored.Keys = append(stored.Keys, name)
		stored.Links[d] = link
	}
	return nil
}

func (g *groupCopier) describeMeasures(ctx context.Context, stored *catalog.Group) error {
	stored.Measures = map[olap.MeasureID]catalog.Measure{}
	for i, m := range g.request.Measures {
		measure := catalog.Measure{Column: len(g.links) + i}
		if g.counted[i] != nil {
			measure.Keys = fmt.Sprintf("measure %d", m)
			if err := g.putKeys(ctx, measure.Keys, g.counted[i].Rows()); err != nil {
				return err
			}
		}
		stored.Measures[m] = measure
	}
	return nil
}

func (g *groupCopier) putKeys(ctx context.Context, name string, rows rowset.Rows) (err error) {
	g.catalog.Keys[name], err = catalog.WriteRows(ctx, g.to.Put, rows)
	return err
}

func (g *groupCopier) partition(ctx context.Context, name string) (*segment.Table, error) {
	table := &segment.Table{}
	g.request.Partition = name
	g.tuples = make([][]uint32, len(g.links))
	g.pending = segment.Rows{Keys: make([][]uint32, len(g.links)), Values: make([]vector.Numbers, len(g.counted))}
	for chunk, err := range g.from.Facts(ctx, g.request) {
		if err == nil {
			err = g.add(chunk)
		}
		for err == nil && g.pending.Len > segment.MaxRows {
			err = g.seal(table)
		}
		if err != nil {
			return nil, err
		}
	}
	if g.pending.Len == 0 {
		return table, nil
	}
	for i := range g.links {
		g.endFact(i)
	}
	return table, g.seal(table)
}

func (g *groupCopier) add(chunk *olap.Slice) error {
	columns := chunk.Members
	for i, l := range g.links {
		tuples, err := l.find(columns[:len(l.levels)])
		if err != nil {
			return err
		}
		columns = columns[len(l.levels):]
		if l.sets == nil {
			g.pending.Keys[i] = appendFacts(g.pending.Keys[i], tuples, chunk.Repeats)
			continue
		}
		for row, tuple := range tuples {
			if chunk.Repeats == nil || !chunk.Repeats[row] {
				g.endFact(i)
			}
			g.tuples[i] = append(g.tuples[i], tuple)
		}
	}
	for i := range chunk.Values {
		from := g.column(i, &chunk.Values[i], chunk.Rows)
		to := &g.pending.Values[i]
		to.Ints = appendFacts(to.Ints, from.Ints, chunk.Repeats)
		to.Floats = appendFacts(to.Floats, from.Floats, chunk.Repeats)
		to.Nulls = appendFacts(to.Nulls, from.Nulls, chunk.Repeats)
	}
	g.pending.Len += chunk.Rows
	for _, repeats := range chunk.Repeats {
		if repeats {
			g.pending.Len--
		}
	}
	return nil
}

// endFact gives the last fact its id in a many-to-many column, if it has none yet.
func (g *groupCopier) endFact(link int) {
	if len(g.tuples[link]) > 0 {
		g.pending.Keys[link] = append(g.pending.Keys[link], g.links[link].setOf(g.tuples[link]))
		g.tuples[link] = g.tuples[link][:0]
	}
}

// appendFacts appends a column's rows but for those that repeat a fact.
func appendFacts[T any](to, column []T, repeats []bool) []T {
	if repeats == nil {
		return append(to, column...)
	}
	for row, value := range column {
		if !repeats[row] {
			to = append(to, value)
		}
	}
	return to
}

// column returns what to store for a measure's values.
func (g *groupCopier) column(measure int, v *olap.Values, rows int) vector.Numbers {
	out := vector.Numbers{Ints: v.Ints, Floats: v.Floats, Nulls: make([]bool, rows)}
	copy(out.Nulls, v.Empty)
	if g.schema.Measures[g.request.Measures[measure]].Aggregator == olap.Count {
		for row, n := range v.Ints {
			out.Nulls[row] = out.Nulls[row] || n == 0
		}
	}
	counted := g.counted[measure]
	if counted == nil {
		return out
	}
	values := rowset.New(counted.Rows().Kinds())
	for row, null := range out.Nulls {
		switch {
		case null:
		case values[0].Type == olap.Text:
			values[0].AddText([]byte(v.Texts[row]))
		default:
			values[0].AddInt(v.Ints[row])
		}
	}
	ids := counted.Add(values)
	out.Ints = make([]int64, rows)
	for row, null := range out.Nulls {
		if !null {
			out.Ints[row] = int64(ids[0])
			ids = ids[1:]
		}
	}
	return out
}

// seal moves up to a segment of the pending facts to the table.
func (g *groupCopier) seal(table *segment.Table) error {
	first := g.pending
	first.Len = min(first.Len, segment.MaxRows)
	sealed, err := segment.Seal(&first, g.to.PutUnchecked)
	table.Segments = append(table.Segments, sealed)
	g.pending.Len -= first.Len
	for i, keys := range g.pending.Keys {
		g.pending.Keys[i] = without(keys, first.Len)
	}
	for i, v := range g.pending.Values {
		g.pending.Values[i] = vector.Numbers{
			Ints: without(v.Ints, first.Len), Floats: without(v.Floats, first.Len), Nulls: without(v.Nulls, first.Len),
		}
	}
	return err
}

func without[T any](column []T, first int) []T {
	return slices.Delete(column, 0, min(first, len(column)))
}
