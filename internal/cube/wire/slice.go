package wire

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// maxFilterLevels bounds the work of putting a filter in canonical form, which
// grows with its levels times its size.
const maxFilterLevels = 256

// set can only give ranges that ascend, are not empty and do not touch.
func set(c *coder, s *olap.Set) {
	var next uint64 // the least that the next range may start at
	list(c, s, func(c *coder, r *olap.Range) {
		gap := uint32(uint64(r.Lo) - next)
		more := r.Hi - r.Lo - 1
		unsigned(c, &gap)
		unsigned(c, &more)
		lo := next + uint64(gap)
		hi := lo + uint64(more) + 1
		next = hi + 1
		if !c.reading {
			return
		}
		*r = olap.Range{Lo: uint32(lo), Hi: uint32(hi)}
		if hi > olap.None {
			c.fail("a set runs past the last ordinal")
		}
	})
}

func product(c *coder, p *olap.Product) {
	list(c, p, func(c *coder, t *olap.Term) {
		signed(c, &t.Level)
		set(c, &t.Members)
	})
}

func filter(c *coder, f *olap.Filter) {
	var products []olap.Product
	if !c.reading {
		products = f.Products()
	}
	list(c, &products, product)
	if !c.reading || c.err != nil {
		return
	}
	var err error
	if *f, err = anyOf(c.ctx, products); err != nil {
		c.stop(err)
	}
}

func anyOf(ctx context.Context, products []olap.Product) (olap.Filter, error) {
	levels := map[olap.LevelID]bool{}
	for _, t := range slices.Concat(products...) {
		levels[t.Level] = true
	}
	if len(levels) > maxFilterLevels {
		return olap.Filter{}, fmt.Errorf("%w: a filter passes the limit of %d levels", olap.ErrLimit, maxFilterLevels)
	}
	return olap.AnyOfContext(ctx, products...)
}

func request(c *coder, r *olap.Request) {
	signed(c, &r.Group)
	list(c, &r.Measures, signed)
	list(c, &r.Grain, signed)
	filter(c, &r.Filter)
}

func slice(c *coder, s *olap.Slice) {
	signed(c, &s.Rows)
	list(c, &s.Members, deltas)
	list(c, &s.Values, func(c *coder, v *olap.Values) {
		list(c, &v.Ints, signed)
		list(c, &v.Floats, float)
		list(c, &v.Counts, signed)
		list(c, &v.Texts, text)
		bitmap(c, &v.Empty)
	})
	bitmap(c, &s.Repeats)
}

func origin(c *coder, t *olap.Origin) {
	text(c, &t.Where)
	signed(c, &t.RowsRead)
	signed(c, &t.Elapsed)
}

func pageRequest(c *coder, p *olap.PageRequest) {
	signed(c, &p.Level)
	signed(c, &p.Field)
	unsigned(c, &p.Page)
}

func page(c *coder, p *olap.Page) {
	text(c, &p.Text)
	deltas(c, &p.Ends)
	set(c, &p.Nulls)
}

func search(c *coder, q *olap.Search) {
	signed(c, &q.Level)
	signed(c, &q.Field)
	unsigned(c, &q.Within.Lo)
	unsigned(c, &q.Within.Hi)
	unsigned(c, &q.Match)
	text(c, &q.Text)
	signed(c, &q.Limit)
}
