package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// Reply returns an error unless reply has the shape of an answer to a valid batch.
func Reply(ctx context.Context, s *olap.Schema, b olap.Batch, reply olap.Reply) error {
	if len(reply.Slices) != len(b.Slices) || len(reply.Origins) != len(b.Slices) ||
		len(reply.Pages) != len(b.Pages) || len(reply.Found) != len(b.Searches) {
		return errors.New("the reply does not have an entry for each request")
	}
	for i, r := range b.Slices {
		if err := slice(ctx, s, r, reply.Slices[i]); err != nil {
			return fmt.Errorf("slice %d: %w", i, err)
		}
	}
	for i, p := range b.Pages {
		if !page(reply.Pages[i], min(s.Levels[p.Level].Count-p.Page*olap.PageSize, olap.PageSize)) {
			return fmt.Errorf("page %d of level %d is malformed", p.Page, p.Level)
		}
	}
	for i, q := range b.Searches {
		if found := reply.Found[i]; !set(found, q.Within.Hi) || len(found) > 0 && found[0].Lo < q.Within.Lo {
			return fmt.Errorf("a search of level %d found members outside its range", q.Level)
		}
	}
	return nil
}

// FactRows returns an error unless chunk has the shape of an answer to a valid request.
func FactRows(s *olap.Schema, r olap.FactRequest, chunk *olap.Slice) error {
	// Rows without a column cost the sender nothing, so they need a bound of their own.
	const mostRows = 1 << 24
	if err := columns(s, r.Group, r.Levels, r.Measures, chunk, true); err != nil {
		return err
	}
	if chunk.Rows > mostRows || chunk.Repeats != nil && (len(chunk.Repeats) != chunk.Rows || chunk.Rows > 0 && chunk.Repeats[0]) {
		return errors.New("the chunk of facts is malformed")
	}
	return nil
}

func slice(ctx context.Context, s *olap.Schema, r olap.Request, answer *olap.Slice) error {
	if err := columns(s, r.Group, r.Grain, r.Measures, answer, false); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for row := 1; row < answer.Rows; row++ {
		c := 0
		for c < len(r.Grain) && answer.Members[c][row] == answer.Members[c][row-1] {
			c++
		}
		if c == len(r.Grain) || answer.Members[c][row] < answer.Members[c][row-1] {
			return fmt.Errorf("row %d is out of order", row)
		}
	}
	return ctx.Err()
}

func columns(s *olap.Schema, g olap.GroupID, levels []olap.LevelID, measures []olap.MeasureID, answer *olap.Slice, facts bool) error {
	if answer == nil || answer.Rows < 0 || len(answer.Members) != len(levels) || len(answer.Values) != len(measures) {
		return errors.New("it does not have a column for each level and measure")
	}
	for c, l := range levels {
		count := s.Levels[l].Count
		none := mayBeNone(s, g, l)
		if len(answer.Members[c]) != answer.Rows ||
			slices.ContainsFunc(answer.Members[c], func(m uint32) bool { return m >= count && (m != olap.None || !none) }) {
			return fmt.Errorf("the column of level %d is malformed", l)
		}
	}
	for c, m := range measures {
		if !values(&s.Measures[m], &answer.Values[c], answer.Rows, facts) {
			return fmt.Errorf("the column of measure %d is malformed", m)
		}
	}
	return nil
}

func mayBeNone(s *olap.Schema, g olap.GroupID, l olap.LevelID) bool {
	return s.Hierarchies[s.Levels[l].Hierarchy].ParentChild || g != olap.NoGroup && s.Groups[g].Link(s.DimensionOf(l)).ManyToMany
}

func values(m *olap.Measure, v *olap.Values, rows int, facts bool) bool {
	var ints, floats, texts, counts int
	switch {
	case m.Type == olap.Text && facts:
		texts = rows
	case m.Type == olap.Float:
		floats = rows
	default:
		ints = rows
	}
	if m.Aggregator == olap.Avg && !facts {
		counts = rows
	}
	return len(v.Ints) == ints && len(v.Floats) == floats && len(v.Texts) == texts && len(v.Counts) == counts &&
		(v.Empty == nil || len(v.Empty) == rows)
}

func page(p *olap.Page, members uint32) bool {
	return p != nil && len(p.Ends) == int(members) && slices.IsSorted(p.Ends) &&
		int(p.Ends[members-1]) == len(p.Text) && set(p.Nulls, members)
}

// Cellset returns an error unless the parts of a result fit one another.
func Cellset(c *olap.Cellset) error {
	cells := 1
	for i, axis := range slices.Concat(c.Axes, []olap.Axis{c.Slicer}) {
		if slices.ContainsFunc(axis.Tuples, func(t olap.Tuple) bool { return len(t) != len(axis.Hierarchies) }) {
			return fmt.Errorf("a tuple of axis %d does not have a member for each hierarchy", i)
		}
		if len(axis.Tuples) > 0 && len(axis.Outline) > 0 {
			return fmt.Errorf("axis %d has both tuples and an outline", i)
		}
		if i < len(c.Axes) {
			cells = min(cells*len(axis.Tuples), len(c.Cells)+1)
		}
	}
	if cells != len(c.Cells) && len(c.Axes)+len(c.Cells) > 0 {
		return errors.New("the cells do not fill the axes")
	}
	if t := c.Table; t != nil && slices.ContainsFunc(t.Rows, func(row []olap.Value) bool { return len(row) != len(t.Columns) }) {
		return errors.New("a row does not have a value for each column")
	}
	return nil
}
