package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/pivotkit/pivotkit/cmd/pivot/internal/queryheap"
	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/script"
	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/provider"
)

// queryCommands ask a cube questions.
type queryCommands struct {
	Demo  demoCommand  `cmd:"" interactive:"" help:"Build the sample cube, answer some queries, and open the shell."`
	Query queryCommand `cmd:"" help:"Run MDX statements and write their results."`
	UI    uiCommand    `cmd:"" name:"ui" help:"Explore a cube as a pivot table in the browser."`
}

type queryCommand struct {
	Connection string   `arg:"" help:"A cube file, a data file, a URL or a connection string."`
	MDX        string   `arg:"" optional:"" name:"mdx" help:"Statements, separated by semicolons. By default they are read from standard input."`
	File       string   `short:"f" placeholder:"FILE" help:"Read the statements from a file."`
	Format     string   `placeholder:"FORMAT" choices:"table,csv,json,markdown,xlsx,svg,png" help:"table, csv, json, markdown, xlsx, svg or png. By default the extension of --output decides, or else table."`
	Output     string   `short:"o" placeholder:"FILE" help:"Write to a file."`
	Param      []string `short:"p" sep:"none" placeholder:"NAME=VALUE" help:"Set @NAME. A plain number is a number; anything else, or anything in double quotes, is text."`
	Chart      string   `enum:"auto,bar,line" default:"auto" help:"The kind of svg or png chart: auto, bar or line."`
	KeepGoing  bool     `short:"k" help:"Go on after a statement fails. The exit status is still 1."`
	Stats      bool     `help:"Say on standard error what each statement cost."`
}

func (*queryCommand) Help() string {
	return `Examples:

  pivot query shop.cub "SELECT Measures.Revenue ON 0, Geo.Country.Members ON 1 FROM Sales"
  pivot query sales.csv 'SELECT * FROM $SYSTEM.MDSCHEMA_MEASURES'
  pivot query ws://localhost:8790/sync -f report.mdx -o report.xlsx
  pivot query shop.cub -f top.mdx -p count=5 --format json

A server's password may be given in the environment variable PIVOT_PASSWORD.`
}

func (q *queryCommand) Run(ctx context.Context, env *environment) error {
	run := script.Run{Stdout: env.stdout, Stderr: env.stderr, Path: q.Output, KeepGoing: q.KeepGoing, Stats: q.Stats}
	run.Between = queryheap.Collector()
	if err := q.configure(&run, env); err != nil {
		return usageError{err}
	}
	var statements io.Reader
	switch {
	case q.MDX != "":
		statements = strings.NewReader(q.MDX)
	case q.File != "" && q.File != "-":
		file, err := safefile.OpenOther(q.File)
		if err != nil {
			return err
		}
		defer file.Close()
		statements = file
		run.Name = q.File
	default:
		statements = untilDone(ctx, env.stdin)
	}
	config, err := provider.ParseConfig(q.Connection)
	if err != nil {
		return err
	}
	if safefile.IsAmong(q.Output, config.DataSource, config.OfflineFile, q.File) {
		return usagef("the output would replace the input %s; choose another name", q.Output)
	}
	conn, err := connectTo(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	run.MaxSize = config.Limits.Statement
	if q.MDX == "" && q.File == "" && isTerminal(env.stdin) {
		fmt.Fprintln(env.stderr, `Reading MDX from the terminal; end each statement with ";". "pivot repl" is more comfortable.`)
	}
	failed, err := run.Statements(ctx, conn, statements)
	if err == nil && failed {
		return errReported
	}
	return err
}

func (q *queryCommand) configure(run *script.Run, env *environment) (err error) {
	if q.MDX != "" && q.File != "" {
		return errors.New("give the statements as an argument or with --file, not both")
	}
	if info, err := os.Stat(q.MDX); err == nil && !info.IsDir() {
		return fmt.Errorf("%[1]s is a file, not MDX; to run it, write -f %[1]s", q.MDX)
	}
	if strings.Contains(strings.ToUpper(q.Connection), "SELECT ") {
		if _, err := mdxparse.Parse(q.Connection); err == nil {
			return errors.New("the connection comes before the statement: pivot query CONNECTION MDX")
		}
	}
	if q.Format == "" && q.Output != "" {
		run.Format, err = render.FormatOfPath(q.Output)
	} else {
		run.Format, err = render.ParseFormat(cmp.Or(q.Format, "table"))
	}
	if err != nil {
		return err
	}
	if q.Output == "" && isTerminal(env.stdout) {
		if run.Format == render.XLSX || run.Format == render.PNG {
			return fmt.Errorf("%s is not for a terminal; add -o FILE", run.Format)
		}
		run.Options = terminalOptions(env)
	}
	if q.Chart != "auto" {
		run.Options.Chart = render.ChartKind(q.Chart)
	}
	run.Params, err = script.ParseParams(q.Param)
	return err
}

// terminalOptions fits a table to standard output, if that is a terminal.
func terminalOptions(env *environment) render.Options {
	if !isTerminal(env.stdout) {
		return render.Options{}
	}
	width, _, _ := term.GetSize(int(env.stdout.(*os.File).Fd())) // 0 means any width
	return render.Options{Width: width, Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func connect(ctx context.Context, connection string) (*provider.Conn, error) {
	config, err := provider.ParseConfig(connection)
	if err != nil {
		return nil, err
	}
	return connectTo(ctx, config)
}

// connectTo takes a missing password from the environment, where other users'
// process lists do not show it.
func connectTo(ctx context.Context, config provider.Config) (*provider.Conn, error) {
	config.Password = cmp.Or(config.Password, os.Getenv("PIVOT_PASSWORD"))
	conn, err := provider.OpenConfig(ctx, config)
	return conn, withoutDefinition(err, config.DataSource, "pivot build")
}

// untilDone returns a reader of r that does not block past the end of ctx.
func untilDone(ctx context.Context, r io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() { // a read of standard input cannot be interrupted, so this ends with the process
		_, err := io.Copy(writer, r)
		writer.CloseWithError(err)
	}()
	return reader
}
