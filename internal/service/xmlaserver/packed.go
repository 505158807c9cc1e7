package xmlaserver

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// Our own client asks for replies that are packed: laid out as in the sync protocol. XML
// takes many times the bytes, and writing and reading it takes far longer than the query.

// packed is the whole body of such a reply.
type packed []byte

func (packed) mediaType() string { return wire.MediaType }

// writeTo reports whether it got to the end.
func (p packed) writeTo(out io.Writer) bool {
	for piece := range slices.Chunk(p, pieceBytes) {
		if _, err := out.Write(piece); err != nil {
			return false
		}
	}
	return true
}

// packs reports whether a result is to be packed. Only XML can name a new session.
func (c *call) packs() bool {
	isPacked := func(mediaType string) bool { return strings.TrimSpace(mediaType) == wire.MediaType }
	return slices.ContainsFunc(strings.Split(c.http.Header.Get("Accept"), ","), isPacked) && c.request.sessionVerb != "BeginSession"
}

// pack lays out a reply, and counts it against the server's budget until its client has read it.
func (c *call) pack(ctx context.Context, m wire.Message) (content, error) {
	limit := cmp.Or(c.handler.options.Limits.Memory, 1<<30)
	data, whole := wire.Encode(ctx, m, limit)
	if !whole {
		return nil, cmp.Or(ctx.Err(), error(errs.New(olap.ErrLimit, "the reply is longer than the limit of %d bytes; ask for less", limit)))
	}
	return packed(data), c.held.Add(int64(cap(data)))
}

func (c *call) packRowset(ctx context.Context, rowset *discover.Result) (content, error) {
	const rowsAtOnce = 4096
	table := &olap.Table{}
	for _, column := range rowset.Columns {
		table.Columns = append(table.Columns, olap.Column{Name: column.Name, Type: soap.TypeOf(column.Type)})
	}
	for row := range rowset.Rows {
		if len(table.Rows)%rowsAtOnce == rowsAtOnce-1 {
			if err := memory.Reserve(ctx, int64(rowsAtOnce*len(row)*valueBytes)); err != nil {
				return nil, err
			}
		}
		table.Rows = append(table.Rows, slices.Clone(row))
	}
	return c.pack(ctx, &wire.Result{Table: table})
}

// listMembers answers a Discover of [soap.MembersRequest].
func (c *call) listMembers(ctx context.Context) (content, error) {
	query, err := soap.ReadMemberQuery(c.request.restrictions)
	if err != nil {
		return nil, err
	}
	db, err := c.database(c.request.catalog)
	if err != nil {
		return nil, err
	}
	members, err := db.Members(ctx, query)
	if err != nil {
		return nil, err
	}
	c.detail = soap.MembersRequest
	list, err := wire.NewMemberList(ctx, db.snapshot.Version().ID, members)
	if err != nil {
		return nil, err
	}
	return c.pack(ctx, list)
}
