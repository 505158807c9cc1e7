package client

import (
	"context"
	"errors"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// longestKept is the most members that are fetched for the sake of one page. It bounds the wait for a first page.
const longestKept = 500_000

// wholeList is the subject of all the members of a hierarchy, a level or a relation. Its
// value is a *memberList, which is nil if they are too many to keep.
type wholeList struct {
	cube, of  string
	relatives olap.Relatives
}

// packedMembers asks our own server. A plain page comes from a whole list, which is
// fetched once. The server does the rest: it searches, and knows the properties.
func (c *Client) packedMembers(ctx context.Context, v version, q olap.MemberQuery) ([]*olap.Member, error) {
	var list *memberList
	var err error
	if q.Search == "" && !q.Properties && c.cache.limit > 0 {
		list, err = c.wholeList(ctx, v, wholeList{q.Cube, q.Of, q.Relatives})
	}
	page := pager{query: q}
	if list == nil && err == nil {
		list, err = c.exactList(ctx, v, q)
		page = pager{}
	}
	if err == nil {
		err = page.add(ctx, list)
	}
	if err != nil {
		return nil, located(err, q.Of)
	}
	return page.members, nil
}

func (c *Client) wholeList(ctx context.Context, v version, whole wholeList) (*memberList, error) {
	return c.rememberList(ctx, v, whole, func(ctx context.Context) (*entry, error) {
		tooLong := &entry{value: (*memberList)(nil), bytes: entryBytes}
		list, err := c.askMembers(ctx, olap.MemberQuery{Cube: whole.cube, Of: whole.of, Relatives: whole.relatives, Limit: longestKept + 1})
		switch {
		case errors.Is(err, olap.ErrLimit), errors.Is(err, olap.ErrBusy): // a page may yet be within the server's means
			return tooLong, nil
		case err != nil:
			return nil, err
		case list.Count > longestKept, list.entry().bytes > c.cache.limit:
			return tooLong, nil
		}
		return list.entry(), nil
	})
}

func (c *Client) exactList(ctx context.Context, v version, q olap.MemberQuery) (*memberList, error) {
	return c.rememberList(ctx, v, q, func(ctx context.Context) (*entry, error) {
		list, err := c.askMembers(ctx, q)
		if err != nil {
			return nil, err
		}
		e := list.entry()
		e.bytes += int64(len(q.Of) + len(q.Search))
		return e, nil
	})
}

func (c *Client) askMembers(ctx context.Context, q olap.MemberQuery) (*memberList, error) {
	restriction := field{soap.MemberQueryRestriction, soap.FormatMemberQuery(q)}
	answer, err := c.exchange(ctx, request{rowset: soap.MembersRequest, restrictions: []field{restriction}})
	if err != nil {
		return nil, err
	}
	if answer.members == nil {
		return nil, errs.New(olap.ErrOffline, "the reply from %s holds no members", c.link.shown)
	}
	return &memberList{MemberList: answer.members}, nil
}
