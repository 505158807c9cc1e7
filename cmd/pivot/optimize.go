package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/script"
	"github.com/pivotkit/pivotkit/internal/cube/querylog"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// optimizeCommands tune a cube file.
type optimizeCommands struct {
	Optimize optimizeCommand `cmd:"" help:"Design a cube file's aggregations for the way that it is used."`
}

type optimizeCommand struct {
	File    string   `arg:"" help:"The cube file."`
	Objects []string `arg:"" optional:"" sep:"none" name:"object" help:"Cubes, measure groups, or partitions as GROUP/PARTITION. By default, all."`
	Gain    uint     `placeholder:"PERCENT" help:"Stop at this share of the most that can be gained."`
	MaxSize byteSize `placeholder:"SIZE" help:"The budget of each partition (default 8% of its facts)."`
	MDX     string   `name:"mdx" placeholder:"FILE" help:"Design for the statements in this file."`
	Reset   bool     `help:"Go back to the aggregations that the definition asks for."`
	DryRun  bool     `help:"Show the expected gain and size, and change nothing."`
	Source  string   `placeholder:"SOURCE" help:"The database of HOLAP partitions, in place of the one that the file names."`

	Log        string        `group:"Query log" placeholder:"FILE" help:"Design for the requests in this log of pivot serve."`
	Since      time.Time     `group:"Query log" format:"2006-01-02" placeholder:"YYYY-MM-DD" help:"Only those from this day on (UTC)."`
	Until      time.Time     `group:"Query log" format:"2006-01-02" placeholder:"YYYY-MM-DD" help:"Only those up to the end of this day."`
	User       []string      `group:"Query log" sep:"none" placeholder:"NAME" help:"Only this user's. May be repeated."`
	SlowerThan time.Duration `group:"Query log" placeholder:"50ms" help:"Only those that took longer."`
	Top        uint          `group:"Query log" placeholder:"N" help:"Only the N most frequent kinds."`

	Resources resourceFlags `embed:""`
}

func (*optimizeCommand) Help() string {
	return `Examples:

  pivot optimize shop.cub --gain 90 --dry-run
  pivot optimize shop.cub --mdx reports.mdx --max-size 20MB
  pivot optimize shop.cub --log queries.log --since 2025-03-01 --slower-than 50ms

With neither --log nor --mdx, all use of the cube is taken to be alike.`
}

func (c *optimizeCommand) Run(ctx context.Context, env *environment) (err error) {
	switch {
	case c.Gain > 100:
		return usagef("--gain is a percentage, up to 100")
	case c.Log == "" && (!c.Since.IsZero() || !c.Until.IsZero() || len(c.User) > 0 || c.SlowerThan != 0 || c.Top != 0):
		return usagef("--since, --until, --user, --slower-than and --top go with --log")
	case c.Reset && (c.Log != "" || c.MDX != "" || c.Gain != 0 || c.MaxSize != 0):
		return usagef("--reset takes no workload, gain or size")
	}
	o := localcube.OptimizeOptions{Objects: c.Objects, Gain: int(c.Gain), MaxBytes: int64(c.MaxSize), Reset: c.Reset, DryRun: c.DryRun}
	if o.Location, err = absolute(c.Source); err != nil {
		return err
	}
	if o.Requests, err = c.workload(ctx, env, o.Location); err != nil {
		return err
	}
	report, err := c.Resources.watched(env, func(r localcube.Resources) (*localcube.Report, error) {
		o.Resources = r
		return localcube.Optimize(ctx, c.File, o)
	})
	if err == nil {
		err = writeChanges(env.stdout, report.Changes)
	}
	switch {
	case err != nil:
	case len(report.Changes) == 0:
		_, err = fmt.Fprintln(env.stdout, "No aggregations change")
	case c.DryRun:
		_, err = fmt.Fprintln(env.stdout, "This was a dry run: nothing has changed")
	default:
		_, err = fmt.Fprintf(env.stdout, "Optimized %s: %s in %s\n",
			render.Visible(c.File), sizeText(report.Bytes), report.Elapsed.Round(time.Millisecond))
	}
	return err
}

func (c *optimizeCommand) workload(ctx context.Context, env *environment, location string) (requests []olap.Request, err error) {
	if c.Log != "" {
		if requests, err = c.logged(ctx, env); err != nil {
			return nil, err
		}
	}
	if c.MDX == "" {
		return requests, nil
	}
	asked, err := c.asked(ctx, env, location)
	return append(requests, asked...), err
}

func (c *optimizeCommand) logged(ctx context.Context, env *environment) ([]olap.Request, error) {
	info, err := localcube.Info(ctx, c.File)
	if err != nil {
		return nil, err
	}
	log, err := os.Open(c.Log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	selection := querylog.Selection{Since: c.Since, Users: c.User, SlowerThan: c.SlowerThan, Top: int(c.Top)}
	if !c.Until.IsZero() {
		selection.Until = c.Until.AddDate(0, 0, 1)
	}
	w, err := querylog.Read(ctx, log, info.Schema, selection)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", c.Log, err)
	}
	if len(w.Unreadable) > 0 {
		env.warnf("%s: line %d is no entry of a query log (%d such lines in all)", c.Log, w.Unreadable[0], len(w.Unreadable))
	}
	if len(w.Requests) == 0 {
		return nil, fmt.Errorf("none of the %d entries of %s is both selected and about %s", w.Entries, c.Log, c.File)
	}
	_, err = fmt.Fprintf(env.stdout, "Designing for %d of the %d requests in %s\n", len(w.Requests), w.Entries, render.Visible(c.Log))
	return w.Requests, err
}

// asked runs a file of statements, and returns the requests that they made.
func (c *optimizeCommand) asked(ctx context.Context, env *environment, location string) ([]olap.Request, error) {
	statements, err := os.Open(c.MDX)
	if err != nil {
		return nil, err
	}
	defer statements.Close()
	file, err := localcube.Open(c.File, localcube.OpenOptions{AllowSources: true, Location: location})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	recorder := &querylog.Recorder{Source: file}
	conn, err := provider.OpenSource(ctx, recorder, provider.Config{NoCache: true, SyncPeriod: provider.NoSync})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	run := script.Run{Name: c.MDX, Format: render.CSV, Stdout: io.Discard, Stderr: env.stderr}
	if failed, err := run.Statements(ctx, conn, statements); err != nil {
		return nil, err
	} else if failed {
		return nil, errReported
	}
	requests := recorder.Requests()
	if len(requests) == 0 {
		return nil, fmt.Errorf("no statement in %s reads any facts", c.MDX)
	}
	_, err = fmt.Fprintf(env.stdout, "Designing for the %d requests of %s\n", len(requests), render.Visible(c.MDX))
	return requests, err
}
