package client

import (
	"context"
	"errors"
	"io"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// readPacked reads a reply of [wire.MediaType], which our own server sends in place of XML.
func readPacked(ctx context.Context, body io.Reader, r *request) (*reply, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	answer := &reply{packed: true, result: &olap.Cellset{}}
	if r.rowset == soap.MembersRequest {
		answer.members = &wire.MemberList{}
		if err := wire.Decode(ctx, data, answer.members); err != nil {
			return nil, err
		}
		return answer, answer.members.Check()
	}
	err = wire.DecodeWithin(ctx, data, (*wire.Result)(answer.result), r.maxCells)
	if errors.Is(err, olap.ErrLimit) {
		return nil, tooManyCells(r.maxCells)
	}
	if err != nil {
		return nil, err
	}
	return answer, check.Cellset(answer.result)
}
