package editor

import (
	"slices"

	"github.com/mattn/go-runewidth"
)

// viewport scrolls an entry that is taller than the terminal, which the library
// would draw with its cursor out of sight. The library asks for the hint before
// it measures the buffer, and for the colours before it draws it. Between the
// two, the buffer holds only the part around the cursor.
type viewport struct {
	top     int    // the first row in sight
	whole   []rune // the buffer while it is narrowed, or nil
	cursor  int
	scrolls bool // the entry was too tall when last drawn
	off     bool
}

// tabWidth is how wide the library draws a tab.
const tabWidth = 5

// narrow cuts the buffer down to so many rows of a width, and reports whether it had more.
func (e *Editor) narrow(width, rows int) bool {
	v := &e.view
	text := *e.line.Line()
	cursor := e.line.Cursor().Pos()
	starts := rowStarts(text, width)
	if v.scrolls = len(starts) > rows && !v.off; !v.scrolls {
		return false
	}
	row, _ := slices.BinarySearch(starts, cursor+1) // the row after the cursor's
	v.top = min(max(v.top, row-rows), row-1, len(starts)-rows)
	from := starts[v.top]
	to := len(text)
	if end := v.top + rows; end < len(starts) {
		if to = starts[end]; text[to-1] == '\n' {
			to--
		}
	}
	v.whole = text
	v.cursor = cursor
	e.line.Line().Set(slices.Clone(text[from:to])...)
	e.line.Cursor().Set(cursor - from)
	return true
}

// widen undoes narrow.
func (e *Editor) widen() {
	if v := &e.view; v.whole != nil {
		e.line.Line().Set(v.whole...)
		e.line.Cursor().Set(v.cursor)
		v.whole = nil
	}
}

// rowStarts returns the index of the first character of each row.
func rowStarts(text []rune, width int) []int {
	starts := []int{0}
	used := 0
	for i, r := range text {
		size := runewidth.RuneWidth(r)
		if r == '\t' {
			size = tabWidth
		}
		used += size
		if r == '\n' {
			starts = append(starts, i+1)
			used = 0
		} else if used > width {
			starts = append(starts, i)
			used = size
		}
	}
	return starts
}
