package roles

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/filters"
	"github.com/pivotkit/pivotkit/internal/pace"
	"github.com/pivotkit/pivotkit/internal/valid"
	"github.com/pivotkit/pivotkit/olap"
)

// snapshot is the origin's, seen through a view.
type snapshot struct {
	olap.Snapshot
	*view
	version *olap.Version
}

func (s *snapshot) Version() *olap.Version { return s.version }
func (s *snapshot) Schema() *olap.Schema   { return s.schema }

func (s *snapshot) Read(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	if err := valid.Batch(s.schema, batch); err != nil {
		return olap.Reply{}, err
	}
	var asked olap.Batch
	pieces := make([][]piece, len(batch.Slices))
	for i, r := range batch.Slices {
		var err error
		pieces[i], err = pace.Aside(ctx, filters.Work(r.Filter.Products()), func() ([]piece, error) { return s.piecesOf(r) })
		if err != nil || ctx.Err() != nil {
			return olap.Reply{}, cmp.Or(err, ctx.Err())
		}
		for _, p := range pieces[i] {
			asked.Slices = append(asked.Slices, p.request)
		}
	}
	under := make([][]olap.PageRequest, len(batch.Pages))
	for i, p := range batch.Pages {
		under[i] = s.tiers[p.Level].pagesUnder(p)
	}
	asked.Pages = slices.Concat(under...)
	for _, q := range batch.Searches {
		asked.Searches = append(asked.Searches, s.tiers[q.Level].search(q))
	}
	answer, err := s.Snapshot.Read(ctx, asked)
	if err != nil {
		return olap.Reply{}, err
	}
	var reply olap.Reply
	for i, r := range batch.Slices {
		// The origin's account would name hidden levels and count hidden rows.
		origin := olap.Origin{Where: "cube, under a role"}
		for _, o := range take(&answer.Origins, len(pieces[i])) {
			origin.Elapsed += o.Elapsed
		}
		slice, err := s.assemble(ctx, r, pieces[i], take(&answer.Slices, len(pieces[i])))
		if err != nil {
			return olap.Reply{}, err
		}
		reply.Slices, reply.Origins = append(reply.Slices, slice), append(reply.Origins, origin)
	}
	for i, p := range batch.Pages {
		if err := ctx.Err(); err != nil {
			return olap.Reply{}, err
		}
		reply.Pages = append(reply.Pages, s.tiers[p.Level].page(p, under[i], take(&answer.Pages, len(under[i]))))
	}
	for i, q := range batch.Searches {
		reply.Found = append(reply.Found, firstOf(s.tiers[q.Level].ownSet(answer.Found[i]), q.Limit))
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
		asked, err := pace.Aside(ctx, filters.Work(r.Filter.Products()), func() (olap.FactRequest, error) { return s.factRequest(r) })
		if err != nil {
			yield(nil, err)
			return
		}
		for chunk, err := range s.Snapshot.Facts(ctx, asked) {
			if err != nil {
				yield(nil, err)
				return
			}
			own := *chunk
			own.Members = slices.Clone(chunk.Members)
			for i, members := range chunk.Members {
				own.Members[i] = s.tiers[r.Levels[i]].holders(ctx, s.from, members)
			}
			if err := ctx.Err(); err != nil {
				yield(nil, err)
				return
			}
			if !yield(&own, nil) {
				return
			}
		}
	}
}

func (s *snapshot) factRequest(r olap.FactRequest) (olap.FactRequest, error) {
	if err := valid.FactRequest(s.schema, r); err != nil {
		return r, err
	}
	g := &s.groups[r.Group]
	asked := olap.FactRequest{Group: g.from, Measures: s.originMeasures(r.Measures), Filter: s.originFilter(r.Filter).And(g.facts[shown]), Limit: r.Limit}
	for _, l := range r.Levels {
		asked.Levels = append(asked.Levels, s.tiers[l].from)
	}
	if r.Partition == "" {
		return asked, nil
	}
	for _, p := range s.Snapshot.Version().Partitions[g.from] {
		if s.partitionName(r.Group, p) == r.Partition {
			asked.Partition = p.Name
			return asked, nil
		}
	}
	return r, fmt.Errorf("%w: there is no partition %q", olap.ErrBadRequest, r.Partition)
}

func (t *tier) holders(ctx context.Context, s *olap.Schema, members []uint32) []uint32 {
	if t.whole {
		return members
	}
	return pace.Map(ctx, members, func(member uint32) uint32 { return t.holder(s, member) })
}

func (t *tier) field(f olap.Field) olap.Field {
	if f < 0 {
		return f
	}
	return t.properties[f]
}

func (t *tier) search(q olap.Search) olap.Search {
	q.Level, q.Field = t.from, t.field(q.Field)
	if !t.whole {
		within := t.originSet(olap.SetOfRanges(q.Within))
		if q.Within, q.Limit = (olap.Range{}), 0; len(within) > 0 {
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
				under, pages = under[1:], pages[1:]
			}
			null = pages[0].Nulls.Has(member % olap.PageSize)
			text.WriteString(pages[0].At(int(member % olap.PageSize)))
		case !null:
			text.WriteString(restName)
		}
		if ends = append(ends, uint32(text.Len())); null {
			nulls = append(nulls, uint32(i))
		}
	}
	return &olap.Page{Text: text.String(), Ends: ends, Nulls: olap.SetOf(nulls...)}
}
