package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/term"

	"github.com/pivotkit/pivotkit/internal/app/render"
)

// environment is the streams of one run. Results go to stdout; errors,
// warnings and progress go to stderr.
type environment struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

// warnf writes one warning.
func (env *environment) warnf(format string, args ...any) {
	fmt.Fprintln(env.stderr, "warning:", render.Lines(fmt.Sprintf(format, args...)))
}

// report writes an error. If it points into statement, the line is shown with a caret.
func (env *environment) report(err error, statement string) {
	fmt.Fprint(env.stderr, render.Error(err, statement))
}

// exit reports how a command ended, and returns the exit status.
func (env *environment) exit(err error) int {
	var usage usageError
	switch {
	case err == nil:
		return exitDone
	case errors.As(err, &usage):
		env.report(usage, "")
		fmt.Fprintln(env.stderr, `Run "pivot --help" or "pivot COMMAND --help" for usage.`)
		return exitUsage
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(env.stderr, "interrupted")
	case !errors.Is(err, errReported) && !errors.Is(err, syscall.EPIPE):
		env.report(err, "")
	}
	return exitFailed
}

// isTerminal reports whether one of an environment's streams is a terminal.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (env *environment) warnEach(warnings []string) {
	for _, warning := range warnings {
		env.warnf("%s", warning)
	}
}
