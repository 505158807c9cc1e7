package xmlaserver

import (
	"errors"
	"reflect"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// What a session holds for one command is bounded by the greatest size of a request.
const (
	bytesPerPushedValue = 4  // of one such request
	maxPushedChunks     = 32 // such requests, for the text
)

// pushed is the chunks of rows that a session has received for a command.
type pushed struct {
	command *soap.Element
	rows    olap.Table
	text    int64 // the bytes of their text
}

// withPushed calls load with the request's rows, which may be nil. A chunk that
// is not the last is only kept in the session, so all are loaded or none. A
// chunk that fails is not kept, and may be sent again.
func (c *call) withPushed(load func(*olap.Table) error) error {
	input := c.request.parameters["InputRowset"]
	if input == nil {
		return load(nil)
	}
	end, err := c.request.parameters["EndOfInputRowset"].Typed(olap.Boolean)
	if err != nil || end.Type() != olap.Boolean {
		return errs.New(olap.ErrBadRequest, "pushed rows need the parameter EndOfInputRowset: true with the last chunk, and false before")
	}
	if c.session == nil && !end.Bool() {
		return errs.New(olap.ErrBadRequest, "rows that come in several chunks need an XMLA session: send a BeginSession header")
	}
	held := &pushed{}
	if c.session != nil {
		if !c.session.pushing.TryLock() {
			return errs.New(olap.ErrBusy, "the session is taking another chunk; send them one at a time")
		}
		defer c.session.pushing.Unlock()
		held = &c.session.pushed
	}
	all, err := held.with(c.request.command, input, c.handler.options.MaxRequestBytes)
	switch {
	case err != nil:
	case !end.Bool():
		*held = all
	default:
		if err = load(&all.rows); err == nil && !c.request.impactAnalysis {
			*held = pushed{}
		}
	}
	return err
}

// with returns p and one more chunk.
func (p pushed) with(command, input *soap.Element, maxRequest int64) (pushed, error) {
	maxValues := int(maxRequest / bytesPerPushedValue)
	maxText := maxPushedChunks * maxRequest
	chunk, err := readChunk(input, maxValues-len(p.rows.Rows)*len(p.rows.Columns))
	switch {
	case errors.Is(err, olap.ErrLimit):
		return p, errs.New(olap.ErrLimit, "the pushed rows pass the limit of %d values; load them in several commands", maxValues)
	case err != nil:
		return p, errs.New(olap.ErrBadRequest, "the pushed rows: %v", err)
	case p.command != nil && !reflect.DeepEqual(p.command, command):
		return p, errs.New(olap.ErrBadRequest, "the session holds rows for another command: finish that, or begin a new session")
	case len(p.rows.Rows) == 0:
		p.rows.Columns = chunk.Columns
	case len(chunk.Rows) > 0 && !slices.Equal(p.rows.Columns, chunk.Columns):
		return p, errs.New(olap.ErrBadRequest, "this chunk has other columns than the first: give each the same xsd:schema")
	}
	for _, row := range chunk.Rows {
		for _, v := range row {
			p.text += int64(len(v.String()))
		}
	}
	if p.text > maxText {
		return p, errs.New(olap.ErrLimit, "the pushed rows pass the limit of %d bytes; load them in several commands", maxText)
	}
	p.command = command
	p.rows.Rows = append(p.rows.Rows, chunk.Rows...)
	return p, nil
}

// readChunk takes the schema and rows directly in the parameter's Value, or in a root there.
func readChunk(input *soap.Element, maxValues int) (*olap.Table, error) {
	if root := input.Child("root"); root != nil {
		input = root
	}
	var rows soap.Rowset
	rows.Declare(input.Child("schema"))
	for _, e := range input.Children {
		if e.Name == "row" {
			if err := rows.Add(e, maxValues); err != nil {
				return nil, err
			}
		} else if e.Name != "schema" {
			return nil, errors.New("expected row elements, not " + e.Name)
		}
	}
	return rows.Table(), nil
}
