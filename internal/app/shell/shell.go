// Package shell is the prompt of "pivot repl": MDX statements, and commands that
// start with a backslash.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/shell/editor"
	"github.com/pivotkit/pivotkit/internal/app/shell/style"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// Options is a shell's surroundings.
type Options struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Interactive says that Stdin and Stdout are the process's own, and a terminal.
	// Otherwise Stdin is a script, which ends at its first failure.
	Interactive bool
	Color       bool
	History     string // the file of past entries, or ""
	Password    string // for a connection that has none
}

// ErrFailed ends a script whose failure has been reported.
var ErrFailed = errors.New("a statement or command failed")

// errQuit unwinds to [Run].
var errQuit = errors.New("quit")

type shell struct {
	Options
	paint   style.Painter
	editor  *editor.Editor // nil unless the terminal can edit
	history *editor.History

	conn      *provider.Conn
	config    provider.Config // of conn
	database  string
	functions []olap.FunctionInfo
	offline   atomic.Bool
	cube      string // the one that commands describe

	params []provider.Param
	format render.Format
	timing bool
	paging bool
	depth  int // of files that run files

	statement string        // the latest, whether it ran, failed or was left unfinished
	draft     string        // what the next prompt starts with
	shown     *olap.Cellset // the latest result or listing
	selected  *selection    // the latest result with cells
}

// Run connects, and reads entries until the input or ctx ends.
func Run(ctx context.Context, connection string, options Options) error {
	s := &shell{
		Options: options, paint: style.Painter(options.Color), history: &editor.History{},
		format: render.Table, paging: options.Interactive,
	}
	defer s.disconnect()
	run := s.runPiped
	if s.Interactive {
		run = s.converse
	}
	if err := run(ctx, connection); !errors.Is(err, errQuit) {
		return err
	}
	return nil
}

func (s *shell) runPiped(ctx context.Context, connection string) error {
	if err := s.connect(ctx, connection); err != nil {
		return err
	}
	return s.runScript(ctx, s.Stdin, "")
}

// execute runs one statement and shows its result.
func (s *shell) execute(ctx context.Context, statement string) error {
	s.statement = statement
	result, err := s.conn.Query(ctx, statement, s.params...)
	if err != nil {
		return &statementError{err, statement}
	}
	if len(result.Cells) > 0 && render.Fits(result) == nil {
		s.selected = &selection{statement, s.params, result}
	} else if len(result.Axes) > 0 {
		s.selected = nil
	}
	if result.Cube != "" {
		s.cube = result.Cube
	}
	if !render.HasData(result) {
		s.remark("Done.")
	}
	if err := s.show(ctx, result); err != nil {
		return err
	}
	stats := result.Stats
	if s.timing {
		s.aside(fmt.Sprintf("%s; %s, %d from the cache; %s", duration(stats.Elapsed),
			count(stats.SliceRequests, "slice request"), stats.CacheHits, count(stats.RoundTrips, "round trip")))
	}
	return nil
}

// statementError is a failure with the text that it may point into.
type statementError struct {
	error
	statement string
}

func (e *statementError) Unwrap() error { return e.error }

func (s *shell) report(err error) {
	switch {
	case errors.Is(err, ErrFailed):
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(s.Stderr, "\nCancelled.")
	default:
		statement := ""
		if failed, ok := errors.AsType[*statementError](err); ok {
			statement = failed.statement
		}
		fmt.Fprint(s.Stderr, s.paint.Paint(style.Red, "error:"), strings.TrimPrefix(render.Error(err, statement), "error:"))
	}
}

func (s *shell) warn(warning string) {
	fmt.Fprintln(s.Stderr, s.paint.Paint(style.Yellow, "warning:"), render.Lines(warning))
}

// aside writes what was asked for but is not a result.
func (s *shell) aside(text string) {
	fmt.Fprintln(s.Stderr, s.paint.Paint(style.Dim, render.Lines(text)))
}

// remark is aside for what only someone at the prompt cares about.
func (s *shell) remark(format string, args ...any) {
	if s.Interactive {
		s.aside(fmt.Sprintf(format, args...))
	}
}

func duration(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.2f ms", d.Seconds()*1000)
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }
