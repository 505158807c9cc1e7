package client

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// maxTreeElements bounds the parts of a reply that are read whole: a row, a
// tuple, a cell, the schema.
const maxTreeElements = 200_000

var errNotSOAP = errors.New("the reply is not SOAP")

// reply is a server's whole answer.
type reply struct {
	session string
	result  *olap.Cellset
	packed  bool
	members *wire.MemberList // for a [soap.MembersRequest]
}

// replyReader builds a reply as its XML streams by.
type replyReader struct {
	*soap.Reader
	reply
	maxCells int
	rowset   soap.Rowset
	dataset  datasetReader
}

// readReply reads to the end of the envelope, since a failure may come after
// the data. What the server reports as wrong comes as an [*olap.Error].
func readReply(body io.Reader, maxCells int) (*reply, error) {
	r := &replyReader{Reader: soap.NewReader(body, maxTreeElements), maxCells: maxCells}
	isSOAP := false
	err := r.Children(func(root *soap.Element) error {
		if isSOAP = root.Name == "Envelope"; !isSOAP {
			return errNotSOAP
		}
		return r.Children(r.envelopePart)
	})
	switch {
	case !isSOAP:
		return nil, errNotSOAP
	case err != nil:
		return nil, err
	case r.Interrupted:
		return nil, errs.New(olap.ErrEvaluation, "the server failed part-way through the result, and gave no reason")
	case r.result == nil:
		return nil, errors.New("it holds no result")
	}
	return &r.reply, nil
}

func (r *replyReader) envelopePart(e *soap.Element) error {
	switch e.Name {
	case "Header", "Body", "DiscoverResponse", "ExecuteResponse", "return":
		return r.Children(r.envelopePart)
	case "Session":
		r.session = e.Attr("SessionId")
	case "Fault":
		if err := r.Tree(e); err != nil {
			return err
		}
		return readFault(e)
	case "root":
		return r.root(e)
	}
	return nil
}

func (r *replyReader) root(root *soap.Element) error {
	r.result = &olap.Cellset{}
	r.rowset = soap.Rowset{}
	r.dataset = datasetReader{}
	if err := r.Children(r.rootPart); err != nil {
		return err
	}
	if table := r.rowset.Table(); root.Space == soap.RowsetSpace || len(table.Columns) > 0 {
		r.result.Table = table
	}
	if (root.Space == soap.DatasetSpace || r.result.Axes != nil) && r.result.Cells == nil && !r.Interrupted {
		return errors.New("it holds no cells")
	}
	return nil
}

func (r *replyReader) rootPart(e *soap.Element) error {
	switch e.Name {
	case "Axes":
		r.result.Cells = nil // they must follow their axes
		return r.Children(r.axis)
	case "CellData":
		return r.cells()
	}
	if err := r.Tree(e); err != nil {
		return err
	}
	switch e.Name {
	case "schema":
		r.rowset.Declare(e)
	case "row":
		err := r.rowset.Add(e, r.maxCells)
		r.Recycle(e)
		if failed, ok := errors.AsType[*olap.Error](err); ok {
			return classify(failed)
		}
		return err
	case "OlapInfo":
		r.describe(e)
	case soap.RemarksElement:
		soap.ReadRemarks(e, r.result)
	case "Messages":
		return r.messages(e)
	}
	return nil
}

func (r *replyReader) messages(list *soap.Element) error {
	for _, message := range list.Children {
		if message.Name == "Error" {
			return classify(soap.ReadError(message))
		}
		r.result.Warnings = append(r.result.Warnings, message.Attr("Description"))
	}
	return nil
}

func readFault(fault *soap.Element) *olap.Error {
	if e := fault.Child("detail", "Error"); e != nil {
		return classify(soap.ReadError(e))
	}
	message := cmp.Or(fault.Value("detail", "error", "desc"), fault.Value("faultstring"), "the server gave no reason")
	for _, preamble := range []string{"The Mondrian XML: ", "Mondrian Error:"} {
		message = strings.TrimPrefix(message, preamble)
	}
	return classify(&olap.Error{Message: message})
}

// classify gives another maker's error the kind that its words suggest. XMLA
// has no portable codes.
func classify(e *olap.Error) *olap.Error {
	text := strings.ToLower(e.Message)
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(text, phrase) {
				return true
			}
		}
		return false
	}
	switch {
	case e.Kind != nil:
	case says("session id", "sessionid") && says("not found", "cannot be found", "timed out", "expired", "invalid"):
		e.Kind = soap.ErrNoSession
	case says("syntax", "lexical error"):
		e.Kind = olap.ErrSyntax
	case says("permission", "access is denied"):
		e.Kind = olap.ErrDenied
	case says("not found", "does not exist"):
		e.Kind = olap.ErrUnknownName
	case says("no function matches", "expects a"):
		e.Kind = olap.ErrType
	case says("exceeded limit", "timeout of", "memory error"):
		e.Kind = olap.ErrLimit
	default:
		e.Kind = olap.ErrEvaluation
	}
	return e
}
