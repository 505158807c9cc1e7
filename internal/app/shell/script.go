package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/olap"
)

// maxEntrySize bounds what a script may hold back while it waits for a semicolon.
const maxEntrySize = 64 << 20

// entry is a statement, a command, or an unfinished statement and the command that cut it short.
type entry struct {
	statement string
	command   string // from its backslash to the end of its line
	start     int    // of the statement, or else the command
}

// nextEntry returns the first entry of text and its length, which is 0 if it has
// not ended. With final, the end of text ends it.
func nextEntry(text string, final bool) (e entry, length int) {
	piece, found := new(lex.Splitter).Next(text, final)
	if found {
		e = entry{statement: text[piece.Start:piece.End], start: piece.Start}
		length = piece.Next
	}
	first := len(text) // where the first token starts that is no comment
	for t := range lex.Tokens(text) {
		if found && t.Start >= length {
			break
		}
		if t.Kind != lex.Comment {
			first = min(first, t.Start)
		}
		if t.Text == `\` {
			line, _, _ := strings.Cut(text[t.Start:], "\n")
			return entry{strings.TrimSpace(text[first:t.Start]), strings.TrimSpace(line), first}, t.Start + len(line)
		}
	}
	return e, length
}

// unfinished returns what is left of text after its last whole entry, unless that is only comments.
func unfinished(text string) string {
	for {
		_, length := nextEntry(text, false)
		if length == 0 {
			break
		}
		text = text[length:]
	}
	if e, _ := nextEntry(text, true); e.statement == "" {
		return ""
	}
	return text
}

func (s *shell) runEntry(ctx context.Context, e entry) error {
	switch {
	case e.command == "" && e.statement == "":
		return nil
	case e.command == "":
		return s.execute(ctx, e.statement)
	}
	c, argument, err := findCommand(e.command)
	if e.statement != "" {
		s.statement = e.statement
		if s.editor != nil && s.depth == 0 && !c.takesStatement {
			s.draft = e.statement + " "
		} else if err == nil && !c.takesStatement {
			return fmt.Errorf(`the statement before \%s needs a semicolon`, c.names[0])
		}
	}
	if err != nil {
		return err
	}
	return c.run(s, ctx, argument)
}

// runText runs the entries of text, up to the first failure.
func (s *shell) runText(ctx context.Context, text string) error {
	for text != "" {
		e, length := nextEntry(text, true)
		if err := s.runEntry(ctx, e); err != nil {
			return err
		}
		text = text[length:]
	}
	return nil
}

// runScript runs each entry of a stream as it arrives, and reports the first failure with its line.
func (s *shell) runScript(ctx context.Context, script io.Reader, name string) error {
	lines := bufio.NewScanner(transform.NewReader(script, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxEntrySize)
	var pending strings.Builder
	line := 1
	for more := true; more; {
		if more = lines.Scan(); more {
			pending.WriteString(lines.Text() + "\n")
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) || pending.Len() > maxEntrySize {
			return fmt.Errorf("the statement at line %d is longer than %d MiB", line, maxEntrySize>>20)
		}
		if lines.Err() != nil {
			return lines.Err()
		}
		if more && !strings.ContainsAny(lines.Text(), `;\`) && !strings.EqualFold(strings.TrimSpace(lines.Text()), "GO") {
			continue
		}
		text := pending.String()
		for e, length := nextEntry(text, !more); length > 0; e, length = nextEntry(text, !more) {
			if err := s.runEntry(ctx, e); errors.Is(err, errQuit) || errors.Is(err, syscall.EPIPE) || ctx.Err() != nil {
				return errors.Join(err, ctx.Err())
			} else if err != nil {
				s.report(placed(err, e, name, line+strings.Count(text[:e.start], "\n")))
				return ErrFailed
			}
			line += strings.Count(text[:length], "\n")
			text = text[length:]
		}
		if len(text) < pending.Len() {
			pending.Reset()
			pending.WriteString(text)
		}
	}
	return nil
}

// placed makes an entry's error say where in a script it happened.
func placed(err error, e entry, name string, line int) error {
	if name != "" {
		name += ":"
	}
	if mistake, ok := errors.AsType[*olap.Error](err); ok && e.command == "" && mistake.Span.Start.Line > 0 {
		moved := *mistake
		moved.Span.Start.Line += line - 1
		return &statementError{fmt.Errorf("%s%w", name, &moved), e.statement}
	}
	return fmt.Errorf("%s%d: %w", cmp.Or(name, "line "), line, err)
}
