// Command pivot builds, queries and serves cubes. Run "pivot --help" for a tour.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/pivotkit/pivotkit/cmd/pivot/internal/queryheap"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// commands is the whole command line. Each embedded struct lives in the file
// of its name. A command is a field tagged `cmd:""` whose type has the method
//
//	Run(ctx context.Context, env *environment) error
//
// and may have Help() string, for examples.
type commands struct {
	queryCommands
	shellCommands
	defineCommands
	storeCommands
	optimizeCommands
	serveCommands
	xmlaCommands
	aboutCommands
}

const overview = `Build one-file cubes from your data, and ask them questions in MDX.

Examples:

  pivot demo
  pivot build sales.csv -o sales.cub
  pivot query sales.cub "SELECT Measures.Members ON 0 FROM Sales"
  pivot ui sales.cub

A CONNECTION is a cube file, a data file, a URL (ws://HOST:PORT/sync, http://HOST:PORT/xmla) or a connection string.`

func main() {
	// A reader that leaves early, as head does, must not end the process before it removes its temporary files.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if queryheap.IsQuery(os.Args[1:]) {
		startQuickly()
	}
	os.Exit(run(os.Args[1:], &environment{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}))
}

// run carries out one command line and returns the exit status.
func run(args []string, env *environment) int {
	var grammar any = &commands{}
	if queryheap.IsQuery(args) {
		grammar = &queryCommands{} // reading every command's tags takes longer than most queries
	}
	parser := kong.Must(grammar,
		kong.Name("pivot"),
		kong.Description(overview),
		kong.Writers(env.stdout, env.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
	)
	command, err := parser.Parse(asMeant(args))
	if err != nil {
		return env.exit(usageError{err})
	}
	until := untilInterrupted
	if command.Selected().Tag.Has("interactive") {
		until = untilTerminated
	}
	ctx, stop := until(context.Background())
	defer stop()
	command.BindTo(ctx, (*context.Context)(nil))
	return env.exit(command.Run(env))
}

// asMeant rewrites what people type and the parser would refuse: "pivot help
// query", and MDX that starts with a comment, which looks like a flag.
func asMeant(args []string) []string {
	if len(args) == 0 || args[0] == "help" {
		return append(slices.Clone(args[min(1, len(args)):]), "--help")
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); args[0] == "query" && strings.HasPrefix(name, "--") && strings.ContainsAny(name, " \n") {
			args[i] = " " + arg
		}
	}
	return args
}

// untilInterrupted returns a context that ends at the first Ctrl-C or request to
// terminate. A second one ends the process.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// untilTerminated is for a command tagged `interactive:""`, which handles Ctrl-C itself.
func untilTerminated(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
}

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported fails a command that has already said why.
var errReported = errors.New("failure already reported")
