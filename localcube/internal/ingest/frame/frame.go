// Package frame finds the table within a file or a sheet as a person laid it
// out: under titles, above notes, and among totals that must not count twice.
//
//	Sales, 2025          a title
//
//	city,amount          the header
//	Oslo,10
//	Bergen,5
//	Norway Total,15      a total
//	Total Gas,7          data
//
//	Source: the ledger   a note
//
// Both rows with the word "Total" make a claim to be totals. An audit then takes a
// pass over the file, to see whether the rows of a claim are sums of their neighbours.
package frame

import (
	"errors"

	"github.com/pivotkit/pivotkit/localcube/source"
)

// EdgeLines is how many lines are searched for the header at the top, and for the table's end at the bottom.
const EdgeLines = 200

// ErrEmpty says that a file has no line but blank ones.
var ErrEmpty = errors.New("is empty")

// Settings is how the files of one table are laid out. Their frames share it.
type Settings struct {
	HeaderRow int    // the number of the header's line, or 0 to look for it
	NoHeader  bool   // all lines are data
	Totals    string // [KeepTotals], [SkipLastTotal], [SkipAllTotals], or "" to refuse them
	Warn      func(format string, args ...any)

	verdicts verdicts
}

// Frame is where the table lies in one file or sheet.
type Frame struct {
	Name string // of the file or sheet
	Unit string // "line" or "row"

	Header []source.Column
	Places []int // of each column among the fields of a line
	// HeaderAt and BodyAt are the indexes, among the first lines, of the header and of
	// the first that may be data. With no header, both are 0.
	HeaderAt, BodyAt int

	settings *Settings
	// labelled marks the fields that every row so far has filled with something
	// that does not add up.
	labelled []bool
	// firstLabel is, if hasLabel, the first field that most of those rows fill so.
	firstLabel int
	hasLabel   bool
}

// New returns a frame whose header is yet to be found.
func New(name, unit string, settings *Settings) Frame {
	return Frame{Name: name, Unit: unit, settings: settings}
}

// Width returns the number of fields in the header, with any empty ones at its end.
func (f *Frame) Width() int { return len(f.labelled) }

// IsFirstLabel reports whether a field is the first that most rows fill with a label. A total may leave it empty.
func (f *Frame) IsFirstLabel(place int) bool { return f.hasLabel && place == f.firstLabel }
