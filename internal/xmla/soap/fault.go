package soap

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/pivotkit/pivotkit/olap"
)

// ErrNoSession is the kind of error for a session that is unknown or has expired.
var ErrNoSession = errors.New("no such session")

// firstCode is the ErrorCode of an error of no known kind.
const firstCode = 0xA0500000

// kinds gives each kind of error its ErrorCode, counting on from firstCode.
// Clients may rely on the codes, so new kinds go at the end.
func kinds() []error {
	return []error{
		olap.ErrSyntax, olap.ErrUnknownName, olap.ErrType, olap.ErrEvaluation,
		olap.ErrLimit, olap.ErrUnsupported, olap.ErrDenied, olap.ErrBusy, olap.ErrBadRequest,
		olap.ErrOverflow, olap.ErrDamaged, olap.ErrUnprocessed, olap.ErrOffline, olap.ErrVersionGone, olap.ErrClosed,
		ErrNoSession, olap.ErrMissing,
	}
}

// Code returns the ErrorCode of err's kind.
func Code(err error) string {
	i := slices.IndexFunc(kinds(), func(kind error) bool { return errors.Is(err, kind) })
	if errors.Is(err, olap.ErrMissing) { // which is of another kind too
		i = slices.Index(kinds(), olap.ErrMissing)
	}
	return strconv.FormatUint(firstCode+uint64(i+1), 10)
}

// kindOf undoes Code. It returns nil for a code that is not ours.
func kindOf(code string) error {
	n, _ := strconv.ParseUint(code, 10, 32)
	if all := kinds(); n > firstCode && n <= firstCode+uint64(len(all)) {
		return all[n-firstCode-1]
	}
	return nil
}

// Fault writes err as a SOAP fault.
func (w *Writer) Fault(err error) {
	w.Open("soap:Fault")
	w.Leaf("faultcode", "XMLAnalysisError."+Code(err))
	w.Leaf("faultstring", err.Error())
	w.Leaf("faultactor", Provider)
	w.Open("detail")
	w.Error(err)
	w.Close()
	w.Close()
}

// Error writes err as an Error element, with its place in the statement.
func (w *Writer) Error(err error) {
	w.Open("Error", "ErrorCode", Code(err), "Description", err.Error(), "Source", Provider, "HelpFile", "")
	if e, ok := errors.AsType[*olap.Error](err); ok && e.Error() == err.Error() {
		if e.Span.Start.Line > 0 {
			w.Open("Location")
			w.position("Start", e.Span.Start)
			w.position("End", e.Span.End)
			w.Close()
		}
		w.Leaf("Message", e.Message)
		if e.Suggestion != "" {
			w.Leaf("Suggestion", e.Suggestion)
		}
	}
	w.Close()
}

func (w *Writer) position(name string, p olap.Position) {
	w.Open(name)
	w.Leaf("Line", strconv.Itoa(p.Line))
	w.Leaf("Column", strconv.Itoa(p.Column))
	w.Close()
}

// ReadError reads an Error element of a fault, a message list or a cell. The
// result has no Kind if another maker's server wrote it, and its span has no offsets.
func ReadError(e *Element) *olap.Error {
	position := func(name string) olap.Position {
		line, _ := strconv.Atoi(e.Value("Location", name, "Line"))
		column, _ := strconv.Atoi(e.Value("Location", name, "Column"))
		return olap.Position{Line: line, Column: column}
	}
	return &olap.Error{
		Kind:       kindOf(cmp.Or(e.Attr("ErrorCode"), e.Value("ErrorCode"))),
		Span:       olap.Span{Start: position("Start"), End: position("End")},
		Message:    cmp.Or(e.Value("Message"), e.Attr("Description"), e.Value("Description"), "the server gave no reason"),
		Suggestion: e.Value("Suggestion"),
	}
}
