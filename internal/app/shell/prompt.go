package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/shell/complete"
	"github.com/pivotkit/pivotkit/internal/app/shell/editor"
	"github.com/pivotkit/pivotkit/internal/app/shell/style"
	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/provider"
)

// completionTime is how long Tab may hold up typing.
const completionTime = 3 * time.Second

// bareCommands are understood without their backslash, for someone who is lost.
var bareCommands = map[string]string{"help": `\help`, "?": `\help`, "quit": `\quit`, "exit": `\quit`}

// converse reads entries from the terminal until the user leaves.
func (s *shell) converse(ctx context.Context, connection string) error {
	ignored := make(chan os.Signal, 1) // so that no Ctrl-C, however timed, ends the process
	signal.Notify(ignored, os.Interrupt)
	defer signal.Stop(ignored)

	var err error
	if s.history, err = editor.OpenHistory(s.History); err != nil {
		s.warn("the history will not be kept: " + err.Error())
	}
	read := s.plainReader()
	if os.Getenv("TERM") != "dumb" {
		s.editor = editor.New(language{s, ctx}, s.history, s.paint)
		read = s.editor.Read
	}
	if err := interruptible(ctx, func(ctx context.Context) error { return s.connect(ctx, connection) }); err != nil {
		return err
	}
	s.remark(`End a statement with ";". Tab completes, \? lists the commands, Ctrl-D leaves.`)
	for {
		text, err := read(ctx, s.draft)
		s.draft = ""
		switch {
		case errors.Is(err, editor.ErrAbandoned):
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		text = spelledOut(text)
		s.remember(text)
		err = interruptible(ctx, func(ctx context.Context) error { return s.runText(ctx, text) })
		if errors.Is(err, errQuit) || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if err != nil {
			s.report(err)
		}
	}
}

// interruptible runs work with a context that Ctrl-C ends.
func interruptible(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	return work(ctx)
}

// plainReader reads entries from a terminal that cannot move its cursor.
func (s *shell) plainReader() func(context.Context, string) (string, error) {
	lines := bufio.NewReader(s.Stdin)
	return func(ctx context.Context, _ string) (text string, err error) {
		fmt.Fprint(s.Stdout, language{shell: s}.Prompt())
		read := make(chan error, 1)
		var entered string
		go func() { // a read of the terminal cannot be interrupted, so this may end with the process
			for {
				line, err := lines.ReadString('\n')
				entered += line
				if err != nil || (language{}).Finished(entered) {
					read <- err
					return
				}
			}
		}()
		select {
		case err := <-read:
			return entered, err
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func spelledOut(text string) string {
	if command, ok := bareCommands[strings.ToLower(strings.Trim(text, " ;\n"))]; ok {
		return command
	}
	return text
}

// secretPattern finds a password in a URL, a connection string or a parameter.
var secretPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`(?i)://[^/\s:]*:\S+@|(password|passwd|pwd|token|secret)\w*\s*=|\\set\s+@?\w*(password|passwd|pwd|token|secret)`)
})

// remember adds text to the history: a \connect without its password, and
// anything else that seems to hold one not at all.
func (s *shell) remember(text string) {
	text = strings.TrimSpace(text)
	if c, argument, err := findCommand(text); err == nil && c.names[0] == "connect" && argument != "" {
		config, err := provider.ParseConfig(unquote(argument))
		if err != nil {
			return
		}
		text = `\connect ` + spell(config)
	}
	if text == "" || secretPattern().MatchString(text) {
		return
	}
	if err := s.history.Add(text); err != nil {
		s.warn("the history will not be kept: " + err.Error())
	}
}

// language is the shell as its editor sees it.
type language struct {
	*shell
	ctx context.Context
}

func (l language) Prompt() string {
	prompt := l.paint.Paint(style.Bold, runewidth.Truncate(render.Visible(l.database), 20, "…"))
	if l.offline.Load() {
		prompt += l.paint.Paint(style.Yellow, " (offline)")
	}
	return prompt + "> "
}

func (language) Finished(text string) bool { return unfinished(spelledOut(text)) == "" }

func (l language) completer() *complete.Completer {
	c := &complete.Completer{Catalog: l.conn, Functions: l.functions, Cube: l.cube}
	for _, param := range l.params {
		c.Parameters = append(c.Parameters, param.Name)
	}
	return c
}

// commandAt returns where the command that the cursor is in starts, or -1.
func commandAt(text string, cursor int) int {
	for at := 0; ; {
		e, length := nextEntry(text[at:cursor], false)
		at += length
		if length == 0 {
			return -1
		}
		if at == cursor && e.command != "" {
			return strings.LastIndex(text[:cursor], e.command)
		}
	}
}

func (l language) Complete(text string, cursor int) editor.Menu {
	ctx, cancel := context.WithTimeout(l.ctx, completionTime)
	defer cancel()
	start := commandAt(text, cursor)
	if start < 0 {
		return l.completer().Statement(ctx, text, cursor)
	}
	menu := l.completeCommand(ctx, text[start:cursor])
	menu.Start += start
	menu.End += start
	return menu
}

// leftOpen says why a semicolon and Enter have not ended the text, or returns "".
func leftOpen(text string) string {
	for t := range lex.Tokens(text) {
		if t.Unclosed && strings.Contains(t.Text, ";\n") {
			what := map[lex.Kind]string{lex.Bracketed: "[", lex.Comment: "comment"}[t.Kind]
			return fmt.Sprintf("The %s on line %d is not closed.", cmp.Or(what, "quote"), 1+strings.Count(text[:t.Start], "\n"))
		}
	}
	return ""
}

func (l language) Hint(text string, cursor, width int) string {
	var hint complete.Signature
	if start := commandAt(text, cursor); start >= 0 {
		c, _, err := findCommand(text[start:cursor])
		if err != nil || !strings.Contains(text[start:cursor], " ") {
			return ""
		}
		hint = complete.Signature{Before: c.usage(), Doc: c.help}
	} else if open := leftOpen(text); open != "" {
		hint = complete.Signature{Argument: open}
	} else if signature, ok := l.completer().Signature(text, cursor); ok {
		hint = signature
	} else {
		return ""
	}
	var line strings.Builder
	for i, part := range []string{"  " + hint.Before, hint.Argument, hint.After + "  " + hint.Doc} {
		if width > 1 {
			part = runewidth.Truncate(render.Visible(part), width, "…")
			width -= render.Width(part)
			line.WriteString(l.paint.Paint([]style.Style{style.Dim, style.Bold, style.Dim}[i], part))
		}
	}
	return line.String()
}
