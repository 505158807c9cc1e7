package editor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/shell/style"
)

// Menu is the ways to replace a part of the text.
type Menu struct {
	Start, End int
	Items      []Item
	Common     string // what may be put in before an item is chosen, or ""
	Note       string // such as why there are no items, or that there are more
}

// Item is one choice of a [Menu].
type Item struct {
	Text   string // what is put in
	Label  string
	Detail string
}

const maxListRows = 8

// list is a menu on display. A completion closes when the text or the cursor
// changes; a search of the history follows the text until an entry is chosen.
type list struct {
	Menu
	selected  int
	fresh     bool // a completion in which nothing is selected yet
	searching bool
	text      string // the buffer when the list was last used
	cursor    int
}

func (e *Editor) listing() bool {
	text, cursor := e.text()
	if !e.list.searching && (text != e.list.text || cursor != e.list.cursor) {
		e.list = list{}
	}
	return len(e.list.Items) > 0 || e.list.Note != ""
}

// choosing reports whether Enter and the arrows belong to the list.
func (e *Editor) choosing() bool {
	return e.listing() && (e.list.searching || len(e.list.Items) > 0 && !e.list.fresh)
}

func (e *Editor) tab(step int) {
	text, cursor := e.text()
	switch {
	case e.list.searching:
		e.choose()
	case e.listing() && len(e.list.Items) > 0:
		e.move(step)
	case cursor > 0 && strings.Trim(text[strings.LastIndexByte(text[:cursor], '\n')+1:cursor], " ") == "":
		e.insert("  ")
	default:
		e.line.History.Save()
		e.list = list{Menu: e.language.Complete(text, cursor), fresh: true, text: text, cursor: cursor}
		if len(e.list.Items) == 1 {
			e.replace(e.list.Items[0].Text)
			e.list = list{}
		} else if e.list.Common != "" {
			e.replace(e.list.Common)
		}
	}
}

func (e *Editor) replace(with string) {
	l := &e.list
	l.text = l.text[:l.Start] + with + l.text[l.End:]
	l.cursor = l.Start + len(with)
	l.End = l.cursor
	e.set(l.text, l.cursor)
}

func (e *Editor) move(step int) {
	l := &e.list
	if len(l.Items) == 0 {
		return
	}
	if l.fresh && step > 0 {
		step-- // the first step forward selects the first item
	}
	l.fresh = false
	l.selected = (l.selected + step + len(l.Items)) % len(l.Items)
	if !l.searching {
		e.replace(l.Items[l.selected].Text)
	}
}

func (e *Editor) choose() {
	if e.list.searching && len(e.list.Items) > 0 {
		e.replace(e.list.Items[e.list.selected].Text)
	}
	e.list = list{}
}

func (e *Editor) search() {
	if e.list.searching {
		e.move(1)
	} else {
		e.findInHistory()
	}
}

// findInHistory lists the entries that hold the buffer's words, latest first.
func (e *Editor) findInHistory() {
	text, _ := e.text()
	e.list = list{Menu: Menu{End: len(text), Note: "history: type to search, Enter to take, Ctrl-G to leave"}, searching: true, text: text}
	for _, entry := range slices.Backward(e.history.Find(text)) {
		e.list.Items = append(e.list.Items, Item{Text: entry, Label: strings.Join(strings.Fields(entry), " ")})
	}
	if len(e.list.Items) == 0 {
		e.list.Note = "history: nothing matches"
	}
}

// draw returns the page of the list that holds the selection.
func (l *list) draw(paint style.Painter, width, rows int) string {
	first := l.selected / rows * rows
	page := l.Items[first:min(first+rows, len(l.Items))]
	labels := 0
	for _, item := range page {
		labels = max(labels, min(render.Width(render.Visible(item.Label)), width-2))
	}
	var lines []string
	for i, item := range page {
		label := runewidth.FillRight(runewidth.Truncate(render.Visible(item.Label), labels, "…"), labels)
		line := "  " + label
		if first+i == l.selected && !l.fresh {
			line = paint.Paint(style.Selected, "> "+label)
		}
		if room := width - labels - 4; room > 3 && item.Detail != "" {
			line += "  " + paint.Paint(style.Dim, runewidth.Truncate(render.Visible(item.Detail), room, "…"))
		}
		lines = append(lines, line)
	}
	var notes []string
	if len(page) < len(l.Items) {
		notes = append(notes, fmt.Sprintf("%d-%d of %d", first+1, first+len(page), len(l.Items)))
	}
	if l.Note != "" {
		notes = append(notes, render.Visible(l.Note))
	}
	if len(notes) > 0 {
		lines = append(lines, paint.Paint(style.Dim, runewidth.Truncate("  "+strings.Join(notes, "; "), width, "…")))
	}
	return strings.Join(lines, "\x1b[K\r\n")
}
