package subset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/olap"
)

// maxPieces bounds the requests that one becomes.
const maxPieces = 4096

// piece is a request to the origin for some rows of a slice. The rows of rests
// are asked for apart, and not added up here, so they are right for distinct
// counts and many-to-many members too.
type piece struct {
	request olap.Request
	bands   []band // one for each level of the slice's grain
}

// band is those members of a level that one request can tell apart.
type band struct {
	by     *tier       // the level to group by, or nil for none
	filter olap.Filter // admits their facts
	rests  *tier       // they are the rests that begin there; nil for visible members
	none   bool        // they are None alone
}

func (v *View) originMeasures(measures []olap.MeasureID) []olap.MeasureID {
	from := make([]olap.MeasureID, len(measures))
	for i, m := range measures {
		from[i] = v.Measures[m]
	}
	return from
}

func (v *View) originFilter(ctx context.Context, f olap.Filter) (olap.Filter, error) {
	var products []olap.Product
	for _, p := range f.Products() {
		if err := ctx.Err(); err != nil {
			return olap.Filter{}, err
		}
		var all olap.Filter
		for _, t := range p {
			all = all.And(v.tiers[t.Level].under(t.Members))
		}
		products = append(products, all.Products()...)
	}
	return olap.AnyOfContext(ctx, products...)
}

func (v *View) piecesOf(ctx context.Context, r olap.Request) ([]piece, error) {
	filter, err := v.originFilter(ctx, r.Filter)
	if err != nil {
		return nil, err
	}
	asked := olap.Request{Group: olap.NoGroup, Measures: v.originMeasures(r.Measures), Filter: filter}
	if r.Group != olap.NoGroup {
		g := &v.Groups[r.Group]
		asked.Group = g.From
		asked.Filter, err = rollup.And(ctx, filter, g.Counted)
	} else if levels := slices.Concat(r.Grain, r.Filter.Levels()); len(levels) > 0 {
		asked.Filter, err = rollup.And(ctx, filter, v.Dimensions[v.Schema.DimensionOf(levels[0])].Rows)
	}
	if err != nil {
		return nil, err
	}
	pieces := []piece{{request: asked}}
	for _, l := range r.Grain {
		var finer []piece
		for _, b := range v.tiers[l].bands(v.From) {
			for _, p := range pieces {
				p.request.Filter, err = rollup.And(ctx, p.request.Filter, b.filter)
				if err = cmp.Or(err, ctx.Err()); err != nil {
					return nil, err
				}
				if p.request.Filter.Nothing() && len(finer) > 0 {
					continue
				}
				p.bands = append(slices.Clip(p.bands), b)
				if b.by != nil {
					p.request.Grain = slices.Sorted(slices.Values(append(slices.Clip(p.request.Grain), b.by.from)))
				}
				finer = append(finer, p)
			}
		}
		pieces = finer
		if len(pieces) > maxPieces {
			return nil, fmt.Errorf("%w: the request crosses too many hierarchies whose totals include hidden members", olap.ErrLimit)
		}
	}
	return pieces, nil
}

func (t *tier) bands(s *olap.Schema) []band {
	if !t.hasRests() {
		return []band{{by: t}}
	}
	on := func(t *tier, members olap.Set) olap.Product { return olap.Product{{Level: t.from, Members: members}} }
	bands := []band{{by: t, filter: olap.AnyOf(on(t, t.shown))}}
	var ended []olap.Product
	for at := t; at != nil; at = at.above {
		if l := &s.Levels[at.from]; at != t && s.Hierarchies[l.Hierarchy].ParentChild {
			ended = append(ended, on(at, at.hidden.Union(at.shown.Intersect(childless(l)))))
		} else if len(at.hidden) > 0 {
			bands = append(bands, band{by: at.above, filter: olap.AnyOf(on(at, at.hidden)), rests: at})
		}
	}
	if len(ended) > 0 {
		bands = append(bands, band{filter: olap.AnyOf(ended...), none: true})
	}
	return bands
}

// column returns the view's members for the rows of a piece.
func (t *tier) column(ctx context.Context, s *olap.Schema, b band, p piece, slice *olap.Slice) (members []uint32, err error) {
	switch {
	case slice.Rows == 0:
		return nil, nil
	case b.none:
		return slices.Repeat([]uint32{olap.None}, slice.Rows), nil
	case b.by == nil:
		members = make([]uint32, slice.Rows)
	default:
		members, err = b.by.holdersOf(ctx, s, slice.Members[slices.Index(p.request.Grain, b.by.from)])
	}
	if err != nil || b.rests == nil {
		return members, err
	}
	rests := make([]uint32, len(members))
	err = cancel.Chunks(ctx, len(members), func(from, to int) {
		for row := from; row < to; row++ {
			rests[row] = t.restBelow(b.rests, members[row])
		}
	})
	if err != nil {
		return nil, err
	}
	return rests, nil
}

// holdersOf returns the view's members for a column of the origin's.
func (t *tier) holdersOf(ctx context.Context, s *olap.Schema, members []uint32) ([]uint32, error) {
	if t.whole {
		return members, nil
	}
	stray := false
	holders := make([]uint32, len(members))
	err := cancel.Chunks(ctx, len(members), func(from, to int) {
		for row := from; row < to; row++ {
			holders[row] = t.holder(members[row])
			stray = stray || holders[row] == olap.None && members[row] != olap.None
		}
	})
	if err != nil {
		return nil, err
	}
	if stray && !t.hasRests() { // a rest of a parent-child tree has no children to hold them
		return nil, fmt.Errorf(
			"%w: facts that the selection admits lie under a member of %s that it does not; select whole members of that level",
			olap.ErrUnsupported, s.Levels[t.from].Name)
	}
	return holders, nil
}

// restBelow returns the rest at t that stands under the one that begins below a parent.
func (t *tier) restBelow(begins *tier, parent uint32) uint32 {
	if t != begins {
		parent = t.above.restBelow(begins, parent)
	}
	return t.restOf(parent)
}

// assemble makes one slice of the answers to its pieces.
func (v *View) assemble(ctx context.Context, r olap.Request, pieces []piece, answers []*olap.Slice) (*olap.Slice, error) {
	parts := make([]*olap.Slice, len(answers))
	for i, slice := range answers {
		parts[i] = &olap.Slice{Rows: slice.Rows, Values: slice.Values}
		for c, l := range r.Grain {
			if err := cmp.Or(ctx.Err(), memory.Reserve(ctx, 4*int64(slice.Rows))); err != nil {
				return nil, err
			}
			members, err := v.tiers[l].column(ctx, v.From, pieces[i].bands[c], pieces[i], slice)
			if err != nil {
				return nil, err
			}
			parts[i].Members = append(parts[i].Members, members)
		}
	}
	return rollup.Merge(ctx, v.Schema, r, parts...)
}
