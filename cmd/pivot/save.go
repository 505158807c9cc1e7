package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

type saveCommand struct {
	Connection string   `arg:"" help:"A cube file, a URL or a connection string."`
	Output     string   `short:"o" required:"" placeholder:"FILE.cub" help:"The cube file to write."`
	Cube       string   `placeholder:"NAME" help:"Save this cube only."`
	Where      []string `sep:"none" placeholder:"SET" help:"Keep the facts and members within this MDX set. If repeated, within every one."`
	Measure    []string `sep:"none" placeholder:"NAME" help:"Keep this measure, stored or calculated. May be repeated; by default all."`
	Dimension  []string `sep:"none" placeholder:"NAME" help:"Keep this dimension or hierarchy. May be repeated; by default all."`
	Depth      []string `sep:"none" placeholder:"LEVEL" help:"End a hierarchy at this level. May be repeated."`

	Resources resourceFlags `embed:""`
}

func (*saveCommand) Help() string {
	return `Examples:

  pivot save ws://localhost:8790/sync -o shop.cub
  pivot save shop.cub -o france.cub --cube Sales --where '[Geo].[France]' --depth Date.Month

"pivot refresh FILE.cub" brings the file up to date, and "pivot verify --origin FILE.cub" checks it.
A server's password may be given in the environment variable PIVOT_PASSWORD.`
}

func (c *saveCommand) Run(ctx context.Context, env *environment) error {
	started := time.Now()
	conn, err := connect(ctx, c.Connection)
	if err != nil {
		return err
	}
	defer conn.Close()
	resources, done := c.Resources.start(env)
	report, err := conn.Save(ctx, c.Output, provider.SaveOptions{
		Cube: c.Cube, Measures: c.Measure, Dimensions: c.Dimension, Depth: c.Depth, Where: c.Where, Resources: resources,
	})
	done()
	if err != nil {
		return err
	}
	env.warnEach(report.Warnings)
	_, err = fmt.Fprintf(env.stdout, "Saved %s: %s facts; %s in %s\n",
		render.Visible(c.Output), humanize.Comma(report.Facts), sizeText(report.Bytes), time.Since(started).Round(time.Millisecond))
	if err == nil && report.Covers != "" {
		_, err = fmt.Fprintln(env.stdout, "It covers", render.Lines(report.Covers))
	}
	return err
}

// connectToOrigin opens what a file was saved from or, if it is given, what stands for that.
func connectToOrigin(ctx context.Context, path, connection string) (*provider.Conn, error) {
	if connection != "" {
		return connect(ctx, connection)
	}
	config, err := provider.SavedOrigin(path)
	if err != nil {
		return nil, err
	} else if config.DataSource == "" {
		return nil, fmt.Errorf("%s does not say where its origin is: name that with --source", path)
	}
	config.Password = os.Getenv("PIVOT_PASSWORD")
	conn, err := provider.OpenConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("the origin of %s: %w", path, withWayIn(err))
	}
	return conn, nil
}

// withWayIn says how to give an origin what no saved file keeps.
func withWayIn(err error) error {
	if errors.Is(err, olap.ErrDenied) {
		return fmt.Errorf("%w; give a password in PIVOT_PASSWORD, or a whole connection string with --source", err)
	}
	return err
}

func refreshFromOrigin(ctx context.Context, path, connection string, resources localcube.Resources) (*provider.SaveReport, error) {
	conn, err := connectToOrigin(ctx, path, connection)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	report, err := conn.RefreshSaved(ctx, path, resources)
	return report, withWayIn(err)
}

// refreshSaved is "pivot refresh" for a file that was saved from a cube.
func refreshSaved(ctx context.Context, env *environment, path string, flags *processFlags) error {
	resources, done := flags.Resources.start(env)
	report, err := refreshFromOrigin(ctx, path, flags.Source, resources)
	done()
	if err != nil {
		return err
	}
	env.warnEach(report.Warnings)
	for _, change := range report.Changes {
		fmt.Fprintln(env.stdout, render.Lines(change))
	}
	if len(report.Changes) == 0 {
		_, err = fmt.Fprintf(env.stdout, "%s is up to date\n", render.Visible(path))
		return err
	}
	_, err = fmt.Fprintf(env.stdout, "Refreshed %s: %s of its %s facts were read from the origin\n",
		render.Visible(path), humanize.Comma(report.Moved), humanize.Comma(report.Facts))
	return err
}
