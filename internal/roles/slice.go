package roles

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/pace"
	"github.com/pivotkit/pivotkit/internal/rollup"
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

func (v *view) originMeasures(measures []olap.MeasureID) []olap.MeasureID {
	from := make([]olap.MeasureID, len(measures))
	for i, m := range measures {
		from[i] = v.measures[m]
	}
	return from
}

func (v *view) originFilter(f olap.Filter) olap.Filter {
	var products []olap.Product
	for _, p := range f.Products() {
		var all olap.Filter
		for _, t := range p {
			all = all.And(v.tiers[t.Level].under(t.Members))
		}
		products = append(products, all.Products()...)
	}
	return olap.AnyOf(products...)
}

func (v *view) piecesOf(r olap.Request) ([]piece, error) {
	asked := olap.Request{Group: olap.NoGroup, Measures: v.originMeasures(r.Measures), Filter: v.originFilter(r.Filter)}
	if r.Group != olap.NoGroup {
		g := &v.groups[r.Group]
		asked.Group, asked.Filter = g.from, asked.Filter.And(g.facts[counted])
	} else if levels := slices.Concat(r.Grain, r.Filter.Levels()); len(levels) > 0 {
		asked.Filter = asked.Filter.And(v.dimensions[v.schema.DimensionOf(levels[0])].rows)
	}
	pieces := []piece{{request: asked}}
	for _, l := range r.Grain {
		var finer []piece
		for _, b := range v.tiers[l].bands(v.from) {
			for _, p := range pieces {
				if p.request.Filter = p.request.Filter.And(b.filter); p.request.Filter.Nothing() && len(finer) > 0 {
					continue
				}
				if p.bands = append(slices.Clip(p.bands), b); b.by != nil {
					p.request.Grain = slices.Sorted(slices.Values(append(slices.Clip(p.request.Grain), b.by.from)))
				}
				finer = append(finer, p)
			}
		}
		if pieces = finer; len(pieces) > maxPieces {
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
func (t *tier) column(ctx context.Context, s *olap.Schema, b band, p piece, slice *olap.Slice) []uint32 {
	var members []uint32
	switch {
	case slice.Rows == 0:
		return nil
	case b.none:
		return slices.Repeat([]uint32{olap.None}, slice.Rows)
	case b.by == nil:
		members = make([]uint32, slice.Rows)
	default:
		members = b.by.holders(ctx, s, slice.Members[slices.Index(p.request.Grain, b.by.from)])
	}
	if b.rests != nil {
		return pace.Map(ctx, members, func(parent uint32) uint32 { return t.restBelow(b.rests, parent) })
	}
	return members
}

// restBelow returns the rest at t that stands under the one that begins below a parent.
func (t *tier) restBelow(begins *tier, parent uint32) uint32 {
	if t != begins {
		parent = t.above.restBelow(begins, parent)
	}
	return t.restOf(parent)
}

// assemble makes one slice of the answers to its pieces.
func (v *view) assemble(ctx context.Context, r olap.Request, pieces []piece, answers []*olap.Slice) (*olap.Slice, error) {
	parts := make([]*olap.Slice, len(answers))
	for i, slice := range answers {
		parts[i] = &olap.Slice{Rows: slice.Rows, Values: slice.Values}
		for c, l := range r.Grain {
			parts[i].Members = append(parts[i].Members, v.tiers[l].column(ctx, v.from, pieces[i].bands[c], pieces[i], slice))
			if err := ctx.Err(); err != nil {
				return nil, err
			}
		}
	}
	return rollup.Merge(ctx, v.schema, r, parts...)
}
