package client

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// memberList is members in natural order, as the cache keeps them.
type memberList struct {
	*wire.MemberList
	// These are for a server that cannot search.
	names string // folded, end to end
	ends  []int  // where each name ends
}

func newSearchableList(ctx context.Context, members []*olap.Member) (*memberList, error) {
	packed, err := wire.NewMemberList(ctx, "", members)
	if err != nil {
		return nil, err
	}
	var names strings.Builder
	ends := make([]int, len(members))
	err = cancel.Chunks(ctx, len(members), func(from, to int) {
		for i := from; i < to; i++ {
			names.WriteString(suggest.Fold(members[i].Name))
			ends[i] = names.Len()
		}
	})
	if err != nil {
		return nil, err
	}
	return &memberList{packed, names.String(), ends}, nil
}

func (l *memberList) entry() *entry {
	const perEnd = 8
	return &entry{value: l, bytes: entryBytes + l.Bytes() + int64(len(l.names)+perEnd*len(l.ends)), version: l.Version}
}

// rememberList is [Client.remember] for a list, which calls that come together fetch once.
func (c *Client) rememberList(ctx context.Context, v version, subject any, fetch fetcher) (*memberList, error) {
	if c.cache.limit > 0 {
		done, err := c.cache.takeTurn(ctx, subject)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	e, _, err := c.remember(ctx, v, subject, fetch)
	if err != nil {
		return nil, err
	}
	return e.value.(*memberList), nil
}

// find returns the positions of the members that a query's search keeps.
func (l *memberList) find(ctx context.Context, q olap.MemberQuery) (olap.Set, error) {
	if q.Search == "" {
		return olap.SetOfRanges(olap.Range{Hi: uint32(l.Count)}), nil
	}
	wanted := suggest.Fold(q.Search)
	holds := strings.Contains
	if q.Prefix {
		holds = strings.HasPrefix
	}
	var found []uint32
	start := 0
	err := cancel.Chunks(ctx, len(l.ends), func(from, to int) {
		for i := from; i < to; i++ {
			if holds(l.names[start:l.ends[i]], wanted) {
				found = append(found, uint32(i))
			}
			start = l.ends[i]
		}
	})
	return olap.SetOf(found...), err
}

// pager cuts the page of a query out of lists that follow one another.
type pager struct {
	query   olap.MemberQuery // its Offset is what is still to be passed over
	members []*olap.Member
}

func (p *pager) full() bool { return p.query.Limit > 0 && len(p.members) == p.query.Limit }

func (p *pager) add(ctx context.Context, list *memberList) error {
	found, err := list.find(ctx, p.query)
	for i := 0; i < len(found) && err == nil && !p.full(); i++ {
		passed := min(max(p.query.Offset, 0), found[i].Len())
		p.query.Offset -= passed
		from := int(found[i].Lo) + passed
		taken := found[i].Len() - passed
		if p.query.Limit > 0 {
			taken = min(taken, p.query.Limit-len(p.members))
		}
		p.members, err = list.AppendTo(ctx, slices.Grow(p.members, taken), from, from+taken)
	}
	if errors.Is(err, wire.ErrMalformed) {
		return errs.New(olap.ErrOffline, "the server's list of members is garbled: %v", err)
	}
	return err
}
