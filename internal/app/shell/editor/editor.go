// Package editor reads multi-line entries from the process's terminal.
//
// It stands on reeflective/readline for keys, undo, vi mode and ~/.inputrc, and
// replaces the parts of it that miscount characters: insertion, the completion
// menu and the history search.
package editor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	prettytext "github.com/jedib0t/go-pretty/v6/text"
	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
	"golang.org/x/term"

	"github.com/pivotkit/pivotkit/internal/app/shell/style"
)

// ErrAbandoned is what [Editor.Read] returns for Ctrl-C.
var ErrAbandoned = errors.New("entry abandoned")

// Language is what an editor needs to know of the text. Places are byte offsets.
type Language interface {
	Prompt() string
	// Finished reports whether Enter should hand text over, and not add a line to it.
	Finished(text string) bool
	Complete(text string, cursor int) Menu
	// Hint returns a line to show under the text, or "".
	Hint(text string, cursor, width int) string
}

// Editor is a line editor. Only Notify may be called while Read is running.
type Editor struct {
	line     *readline.Shell
	language Language
	history  *History
	paint    style.Painter
	draft    string
	list     list
	view     viewport
	cooked   *term.State // of the terminal, before Read
}

// draftKey is fed to the library to run a command of ours, as it has no other
// way to start with a text.
const draftKey = '\x1e'

// roomBelow makes sure that two rows exist under the text. The library moves
// down and up again as it redraws, which goes wrong on the last row unless it
// asks the terminal where the cursor is; and asking loses keys typed ahead.
const roomBelow = "\x1bD\x1bD\x1bM\x1bM"

const pasteOn, pasteOff, clearBelow = "\x1b[?2004h", "\x1b[?2004l", "\x1b[J"

// New returns an editor of standard input and output, which are a terminal.
func New(language Language, history *History, paint style.Painter) *Editor {
	e := &Editor{line: readline.NewShell(inputrc.WithApp("pivot")), language: language, history: history, paint: paint}
	e.line.Prompt.Primary(language.Prompt)
	e.line.History.Add("history", recall{history})
	e.line.Hint.SetProvider(func([]rune, int) []rune { return []rune(e.layOut()) })
	e.line.PasteTransformer = func(text string) string { return disarm(strings.TrimRight(text, "\n")) }
	e.line.AcceptMultiline = func([]rune) bool { return true } // enter has decided
	e.line.SyntaxHighlighter = func(text []rune) string {
		defer e.widen()
		return picture(paint.MDX(string(text))) + roomBelow
	}
	for name, value := range map[string]any{
		"convert-meta": false, "input-meta": true, "output-meta": true,
		"enable-bracketed-paste": true, "cursor-position-probe": false,
		"multiline-column": false, "echo-control-characters": false, "revert-all-at-newline": true,
		"comment-begin": `\b\B`, // a pattern that matches nothing, or the library dims what follows a #
	} {
		e.line.Config.Vars[name] = value
	}
	e.bindKeys()
	return e
}

func (e *Editor) bindKeys() {
	builtin := e.line.Keymap.Commands()
	accept := builtin["accept-line"]
	up := builtin["up-line-or-history"]
	down := builtin["down-line-or-history"]
	listOr := func(step int, otherwise func()) func() {
		return func() {
			if e.choosing() {
				e.move(step)
			} else {
				otherwise()
			}
		}
	}
	e.line.Keymap.Register(map[string]func(){
		"self-insert":            e.insertKey,
		"accept-line":            func() { e.enter(accept) },
		"complete":               func() { e.tab(1) },
		"menu-complete":          func() { e.tab(1) },
		"menu-complete-backward": func() { e.tab(-1) },
		"reverse-search-history": e.search,
		"previous-history":       listOr(-1, up),
		"next-history":           listOr(1, down),
		"up-line-or-history":     listOr(-1, up),
		"down-line-or-history":   listOr(1, down),
		"close-list":             func() { e.list = list{} },
		"suspend":                e.suspend,
		"insert-comment":         func() {},
		"insert-newline":         e.newline,
		"insert-draft":           func() { e.set(e.draft, len(e.draft)) },
	})
	for _, keymap := range []string{"emacs", "vi-insert"} {
		for keys, action := range map[string]string{
			`\C-i`: "complete", `\M-[Z`: "menu-complete-backward", `\C-r`: "reverse-search-history",
			`\C-g`: "close-list", `\C-z`: "suspend",
			`\M-[A`: "previous-history", `\M-[B`: "next-history", string(inputrc.Enmeta('\r')): "insert-newline",
			string(draftKey): "insert-draft",
		} {
			e.line.Config.Binds[keymap][inputrc.Unescape(keys)] = inputrc.Bind{Action: action}
		}
	}
}

// Read returns the next entry, which starts as draft. It returns [io.EOF] for
// Ctrl-D. After ctx has ended the editor cannot be used again.
func (e *Editor) Read(ctx context.Context, draft string) (string, error) {
	state, err := term.GetState(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	e.cooked = state
	e.draft = draft
	e.list = (list{})
	if draft != "" {
		e.line.Keys.Feed(true, draftKey)
	}
	type outcome struct {
		text string
		err  error
	}
	read := make(chan outcome, 1)
	go func() { // a read of the terminal cannot be interrupted, so this may end with the process
		text, err := e.line.Readline()
		read <- outcome{text, err}
	}()
	select {
	case <-ctx.Done():
		fmt.Print(pasteOff + clearBelow + "\r\n")
		return "", errors.Join(ctx.Err(), term.Restore(int(os.Stdin.Fd()), state))
	case got := <-read:
		e.line.Hint.ClearTransient()
		if whole := e.view.whole; whole != nil { // a key other than Enter has handed over what was in sight
			got.text = string(whole)
		}
		e.view = viewport{}
		if errors.Is(got.err, readline.ErrInterrupt) {
			return "", ErrAbandoned
		}
		return rearm(got.text), got.err
	}
}

// Notify shows a line under the text, until the next entry is handed over.
func (e *Editor) Notify(notice string) { e.line.Hint.SetTransient(notice) }

// text returns the buffer and the cursor's offset in it.
func (e *Editor) text() (text string, cursor int) {
	runes := *e.line.Line()
	at := min(e.line.Cursor().Pos(), len(runes))
	return rearm(string(runes)), len(rearm(string(runes[:at])))
}

func (e *Editor) set(text string, cursor int) {
	e.line.Line().Set([]rune(disarm(text))...)
	e.line.Cursor().Set(len([]rune(text[:cursor])))
}

func (e *Editor) insert(addition string) {
	text, cursor := e.text()
	e.set(text[:cursor]+addition+text[cursor:], cursor+len(addition))
}

// insertKey inserts a whole grapheme. The library keeps only its first code
// point, and moves the cursor by its width. It also sends Alt keys that have no
// use here, which are dropped.
func (e *Editor) insertKey() {
	e.line.History.SkipSave()
	if key := string(e.line.Keys.Caller()); !strings.ContainsRune(key, inputrc.Esc) {
		e.insert(key)
	}
}

func (e *Editor) enter(accept func()) {
	text, _ := e.text()
	switch {
	case e.choosing():
		e.choose()
	case e.language.Finished(text):
		e.view.off = true
		if e.view.scrolls { // leave all of what runs on the screen
			e.line.Display.Refresh()
		}
		accept()
	default:
		e.newline()
	}
}

func (e *Editor) newline() { e.insert("\n") }

// suspend hands the terminal back to the system's shell until the job goes on.
func (e *Editor) suspend() {
	input := int(os.Stdin.Fd())
	e.line.Display.AcceptLine()
	e.widen()
	if raw, err := term.GetState(input); err == nil && term.Restore(input, e.cooked) == nil {
		fmt.Print(pasteOff)
		stopProcess()
		_ = term.Restore(input, raw) // the next read reports a terminal that is gone
		fmt.Print(pasteOn)
	}
	e.line.Display.PrintPrimaryPrompt()
}

// layOut fits the text to the terminal, and returns what to show under it.
func (e *Editor) layOut() string {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 {
		width = 80
		height = 24
	}
	width-- // the library miscounts a line that fills its row
	e.widen()
	text, cursor := e.text()
	if e.list.searching && text != e.list.text {
		e.findInHistory()
	}
	var below string
	if e.listing() {
		below = e.list.draw(e.paint, width, min(maxListRows, max(height/2-1, 1)))
	} else {
		below = e.language.Hint(text, cursor, width)
	}
	room := width - prettytext.StringWidthWithoutEscSequences(e.language.Prompt())
	if e.narrow(max(room, 2), max(height-strings.Count(below, "\n")-3, 1)) && below == "" {
		return e.paint.Paint(style.Dim, fmt.Sprintf("  line %d of %d", strings.Count(text[:cursor], "\n")+1, strings.Count(text, "\n")+1))
	}
	return below
}
