package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/definition"
)

// storeCommands build and maintain cube files.
type storeCommands struct {
	Build   buildCommand   `cmd:"" help:"Build a cube file from a definition or from data."`
	Refresh refreshCommand `cmd:"" help:"Bring a cube file up to date, reading only what has changed."`
	Process processCommand `cmd:"" help:"Process some objects of a cube file."`
	Info    infoCommand    `cmd:"" help:"Describe a cube file."`
	Verify  verifyCommand  `cmd:"" help:"Check every byte of a cube file."`
}

// processFlags are common to refreshing and processing.
type processFlags struct {
	Source           string        `placeholder:"SOURCE" help:"The data, in place of the source that the file names. The file keeps no password."`
	Definition       string        `placeholder:"FILE" help:"A definition to replace the one that the file keeps."`
	DryRun           bool          `help:"Say what would change and print the plan, but change nothing."`
	LazyAggregations bool          `help:"Make the data queryable first, and then compute the aggregations."`
	Resources        resourceFlags `embed:""`

	skipsDimensions bool // the command has a --dimension-interval
}

// run does some work on a file, and reports it.
func (f *processFlags) run(
	env *environment, path, done string, work func(localcube.ProcessOptions) (*localcube.Report, error),
) (err error) {
	o := localcube.ProcessOptions{DryRun: f.DryRun, LazyAggregations: f.LazyAggregations}
	if o.Location, err = absolute(f.Source); err != nil {
		return err
	}
	if f.Definition != "" {
		if o.Definition, err = localcube.ReadDefinition(f.Definition); err != nil {
			return err
		}
	}
	report, err := f.Resources.watched(env, func(r localcube.Resources) (*localcube.Report, error) {
		o.Resources = r
		return work(o)
	})
	if err != nil {
		return err
	}
	if err := writeChanges(env.stdout, report.Changes); err != nil {
		return err
	}
	if f.DryRun {
		if err := writePlan(env.stdout, report.Plan); err != nil {
			return err
		}
	}
	idle := len(report.Changes) == 0 && report.Read == 0 && f.Definition == ""
	switch {
	case f.DryRun && len(report.Changes) == 0:
		_, err = fmt.Fprintln(env.stdout, "Nothing would change")
	case f.DryRun:
		_, err = fmt.Fprintln(env.stdout, "This was a dry run: nothing has changed")
	case idle && report.Differs:
		_, err = fmt.Fprintf(env.stdout, "%s has nothing new to read, but differs from a new build: see the warnings\n",
			render.Visible(path))
	case idle && f.skipsDimensions:
		_, err = fmt.Fprintf(env.stdout, "%s is up to date, but for any dimensions that were skipped\n", render.Visible(path))
	case idle:
		_, err = fmt.Fprintf(env.stdout, "%s is up to date\n", render.Visible(path))
	default:
		err = writeSummary(env.stdout, done+" "+path, report)
	}
	return err
}

type refreshCommand struct {
	File              string        `arg:"" help:"A cube file that was built or saved."`
	DimensionInterval time.Duration `placeholder:"1h" help:"Skip the dimensions that were read less than this long ago, unless a fact has a key that they lack."`
	Flags             processFlags  `embed:""`
}

func (*refreshCommand) Help() string {
	return `Examples:

  pivot refresh shop.cub
  pivot refresh shop.cub --dry-run
  pivot refresh shop.cub --definition shop.yaml

Readers carry on meanwhile, and see the old version or the new.`
}

func (c *refreshCommand) Run(ctx context.Context, env *environment) error {
	if saved, err := localcube.ProvenanceOf(c.File); err != nil {
		return err
	} else if saved != nil && (c.Flags.DryRun || c.Flags.Definition != "" || c.Flags.LazyAggregations || c.DimensionInterval != 0) {
		return usagef(
			"%s was saved from another cube, so --dry-run, --definition, --lazy-aggregations and --dimension-interval do not apply; "+
				"pivot verify --origin tells whether it is current", c.File)
	} else if saved != nil {
		return refreshSaved(ctx, env, c.File, &c.Flags)
	}
	c.Flags.skipsDimensions = c.DimensionInterval > 0
	return c.Flags.run(env, c.File, "Refreshed", func(o localcube.ProcessOptions) (*localcube.Report, error) {
		o.DimensionInterval = c.DimensionInterval
		return localcube.Refresh(ctx, c.File, o)
	})
}

type processCommand struct {
	File       string       `arg:"" help:"The cube file."`
	Objects    []string     `arg:"" optional:"" sep:"none" name:"object" help:"Dimensions, cubes, measure groups, or partitions as GROUP/PARTITION. By default, the database."`
	Type       string       `enum:"default,full,data,indexes,add,update,clear,structure,drop,merge" default:"default" help:"What to do: ${enum}."`
	Into       string       `placeholder:"PARTITION" help:"The partition that merge fills."`
	From       string       `group:"Rows to add" placeholder:"TABLE|FILE" help:"A table of the source, or a data file."`
	SQL        string       `group:"Rows to add" name:"sql" placeholder:"QUERY" help:"A query on the source."`
	Where      string       `group:"Rows to add" placeholder:"CONDITION" help:"A SQL condition that they meet."`
	Label      string       `group:"Rows to add" placeholder:"NAME" help:"A name for them. They are then added even if they look like rows that the cube has, but only once under that name."`
	Affected   bool         `help:"Make whole again whatever this clears or spoils."`
	Separately bool         `help:"Commit each object on its own, in place of all or nothing."`
	Flags      processFlags `embed:""`
}

func (*processCommand) Help() string {
	return `Examples:

  pivot process shop.cub --type full
  pivot process shop.cub Product --type update --affected
  pivot process shop.cub 'Sales/Jan 2024' --type full --dry-run
  pivot process shop.cub Sales --type add --from late.csv
  pivot process shop.cub 'Sales/Feb 2024' --type merge --into 'Jan 2024'`
}

func (c *processCommand) Run(ctx context.Context, env *environment) error {
	command := localcube.Command{
		Type:  localcube.ProcessType(c.Type),
		Into:  c.Into,
		Label: c.Label,
		Table: definition.Table{From: c.From, SQL: c.SQL, Where: c.Where},
	}
	switch {
	case c.From+c.SQL+c.Where != "" && command.Type != localcube.ProcessAdd:
		return usagef("--from, --sql and --where go with --type add")
	case c.Label != "" && c.From+c.SQL+c.Where == "":
		return usagef("--label goes with --from, --sql or --where")
	case c.From != "" && c.SQL != "":
		return usagef("give --from or --sql, not both")
	case (c.Into != "") != (command.Type == localcube.ProcessMerge):
		return usagef("--type merge and --into go together")
	}
	if stat, err := os.Stat(c.From); err == nil && stat.Mode().IsRegular() {
		if command.Table.Source, err = filepath.Abs(c.From); err != nil {
			return err
		}
		command.Table.From = filepath.Base(c.From)
	}
	commands := slices.Repeat([]localcube.Command{command}, max(1, len(c.Objects)))
	for i, object := range c.Objects {
		commands[i].Object = object
	}
	return c.Flags.run(env, c.File, "Processed", func(o localcube.ProcessOptions) (*localcube.Report, error) {
		o.Affected = c.Affected
		o.Separately = c.Separately
		return localcube.Process(ctx, c.File, commands, o)
	})
}
