package subset

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/olap"
)

// snapshot is the origin's, seen through a view.
type snapshot struct {
	olap.Snapshot
	view    *View
	version *olap.Version
}

// Open returns a snapshot of the origin, which must have the view's schema, as
// the view shows it. It has the origin's partitions, and closes the origin when it is closed.
func (v *View) Open(origin olap.Snapshot, version *olap.Version) olap.Snapshot {
	return &snapshot{origin, v, version}
}

func (s *snapshot) Version() *olap.Version { return s.version }
func (s *snapshot) Schema() *olap.Schema   { return s.view.Schema }

func (s *snapshot) Read(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	if err := check.Batch(s.view.Schema, batch); err != nil {
		return olap.Reply{}, err
	}
	var asked olap.Batch
	pieces := make([][]piece, len(batch.Slices))
	for i, r := range batch.Slices {
		var err error
		pieces[i], err = s.view.piecesOf(ctx, r)
		if err != nil {
			return olap.Reply{}, err
		}
		for _, p := range pieces[i] {
			asked.Slices = append(asked.Slices, p.request)
		}
	}
	under := make([][]olap.PageRequest, len(batch.Pages))
	for i, p := range batch.Pages {
		under[i] = s.view.tiers[p.Level].pagesUnder(p)
	}
	asked.Pages = slices.Concat(under...)
	for _, q := range batch.Searches {
		asked.Searches = append(asked.Searches, s.view.tiers[q.Level].search(q))
	}
	answer, err := s.Snapshot.Read(ctx, asked)
	if err != nil {
		return olap.Reply{}, err
	}
	var reply olap.Reply
	for i, r := range batch.Slices {
		origins := take(&answer.Origins, len(pieces[i]))
		origin := origins[0]
		for _, o := range origins[1:] {
			origin.Elapsed += o.Elapsed
		}
		slice, err := s.view.assemble(ctx, r, pieces[i], take(&answer.Slices, len(pieces[i])))
		if err != nil {
			return olap.Reply{}, err
		}
		reply.Slices = append(reply.Slices, slice)
		reply.Origins = append(reply.Origins, origin)
	}
	for i, p := range batch.Pages {
		if err := ctx.Err(); err != nil {
			return olap.Reply{}, err
		}
		t := s.view.tiers[p.Level]
		page := t.page(p, under[i], take(&answer.Pages, len(under[i])))
		reply.Pages = append(reply.Pages, blanked(page, p.Page, t.withheld(p.Field)))
	}
	for i, q := range batch.Searches {
		t := s.view.tiers[q.Level]
		found := t.ownSet(answer.Found[i]).Minus(t.withheld(q.Field))
		reply.Found = append(reply.Found, firstOf(found, q.Limit))
	}
	return reply, nil
}

func take[T any](list *[]T, n int) []T {
	head := (*list)[:n]
	*list = (*list)[n:]
	return head
}

func firstOf(members olap.Set, limit int) olap.Set {
	if limit == 0 || members.Len() <= limit {
		return members
	}
	return olap.SetOf(slices.Collect(members.All())[:limit]...)
}

// Facts yields no fact of a hidden member, even where totals include it.
func (s *snapshot) Facts(ctx context.Context, r olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	return func(yield func(*olap.Slice, error) bool) {
		asked, err := s.view.factRequest(ctx, r)
		if err != nil {
			yield(nil, err)
			return
		}
		for chunk, err := range s.Snapshot.Facts(ctx, asked) {
			if err == nil {
				chunk, err = s.view.renumberFacts(ctx, *chunk, r.Levels)
			}
			if !yield(chunk, err) || err != nil {
				return
			}
		}
	}
}

func (v *View) factRequest(ctx context.Context, r olap.FactRequest) (olap.FactRequest, error) {
	if err := check.FactRequest(v.Schema, r); err != nil {
		return r, err
	}
	filter, err := v.originFilter(ctx, r.Filter)
	if err != nil {
		return r, err
	}
	g := &v.Groups[r.Group]
	asked := r
	asked.Group = g.From
	asked.Measures = v.originMeasures(r.Measures)
	asked.Levels = nil
	if asked.Filter, err = rollup.And(ctx, filter, g.Shown); err != nil {
		return r, err
	}
	for _, l := range r.Levels {
		asked.Levels = append(asked.Levels, v.tiers[l].from)
	}
	return asked, nil
}

func (v *View) renumberFacts(ctx context.Context, chunk olap.Slice, levels []olap.LevelID) (_ *olap.Slice, err error) {
	chunk.Members = slices.Clone(chunk.Members)
	for i, members := range chunk.Members {
		chunk.Members[i], err = v.tiers[levels[i]].holdersOf(ctx, v.From, members)
		if err != nil {
			return nil, err
		}
	}
	return &chunk, ctx.Err()
}

func (t *tier) field(f olap.Field) olap.Field {
	if property, ok := f.Property(); ok {
		return olap.PropertyField(t.properties[property])
	}
	return f
}

func (t *tier) search(q olap.Search) olap.Search {
	if len(t.withheld(q.Field)) > 0 {
		q.Limit = 0
	}
	q.Level = t.from
	q.Field = t.field(q.Field)
	if !t.whole {
		within := t.originSet(olap.SetOfRanges(q.Within))
		q.Within = (olap.Range{})
		q.Limit = 0
		if len(within) > 0 {
			q.Within = within[0]
		}
	}
	return q
}

func (t *tier) onPage(page uint32) []uint32 {
	return t.origin[page*olap.PageSize : min(len(t.origin), int(page+1)*olap.PageSize)]
}

// pagesUnder lists the origin's pages that one of the view's is made of.
func (t *tier) pagesUnder(p olap.PageRequest) (under []olap.PageRequest) {
	asked := olap.PageRequest{Level: t.from, Field: t.field(p.Field), Page: p.Page}
	if t.whole {
		return []olap.PageRequest{asked}
	}
	for _, member := range t.onPage(p.Page) {
		asked.Page = member / olap.PageSize
		if member != olap.None && (len(under) == 0 || under[len(under)-1] != asked) {
			under = append(under, asked)
		}
	}
	return under
}

func (t *tier) page(p olap.PageRequest, under []olap.PageRequest, pages []*olap.Page) *olap.Page {
	if t.whole {
		return pages[0]
	}
	var text strings.Builder
	var ends, nulls []uint32
	for i, member := range t.onPage(p.Page) {
		null := p.Field != olap.NameField
		switch {
		case member != olap.None:
			if under[0].Page != member/olap.PageSize {
				under = under[1:]
				pages = pages[1:]
			}
			null = pages[0].Nulls.Has(member % olap.PageSize)
			text.WriteString(pages[0].At(int(member % olap.PageSize)))
		case !null:
			text.WriteString(restName)
		}
		ends = append(ends, uint32(text.Len()))
		if null {
			nulls = append(nulls, uint32(i))
		}
	}
	return &olap.Page{Text: text.String(), Ends: ends, Nulls: olap.SetOf(nulls...)}
}

// blanked returns a page, which has a number, with nulls for some of the level's members.
func blanked(page *olap.Page, number uint32, members olap.Set) *olap.Page {
	first := number * olap.PageSize
	if !members.Overlaps(olap.Range{Lo: first, Hi: first + uint32(len(page.Ends))}) {
		return page
	}
	var text strings.Builder
	var ends, nulls []uint32
	for i := range uint32(len(page.Ends)) {
		if members.Has(first + i) {
			nulls = append(nulls, i)
		} else {
			text.WriteString(page.At(int(i)))
		}
		ends = append(ends, uint32(text.Len()))
	}
	return &olap.Page{Text: text.String(), Ends: ends, Nulls: page.Nulls.Union(olap.SetOf(nulls...))}
}
