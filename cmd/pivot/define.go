package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/service/recipe"
	"github.com/pivotkit/pivotkit/localcube"
)

// defineCommands make a definition, or a cube from a cube.
type defineCommands struct {
	Init initCommand `cmd:"" help:"Print a definition inferred from the data."`
	Save saveCommand `cmd:"" help:"Copy a cube, or a subset of it, into a file, to use offline."`
}

type initCommand struct {
	Source string    `arg:"" help:"A data file, a folder of them, a database URL, or a Mondrian schema to convert."`
	Output string    `short:"o" placeholder:"FILE.yaml" help:"Write the definition to a new file."`
	Table  []string  `placeholder:"NAME" sep:"none" help:"Look at this table only. May be repeated."`
	Read   readFlags `embed:""`
}

func (*initCommand) Help() string {
	return `Examples:

  pivot init sales.xlsx -o sales.yaml
  pivot init exports/ > shop.yaml
  pivot init postgres://ann@db.example.com/shop --table orders --table product
  pivot init Schema.xml`
}

func (c *initCommand) Run(ctx context.Context, env *environment) error {
	def, err := c.definition(ctx)
	if err != nil {
		return withoutDefinition(err, c.Source, "")
	}
	from := "."
	if recipe.IsDefinition(c.Source) {
		from = filepath.Dir(c.Source)
	}
	if err := rebase(def, from, filepath.Dir(c.Output)); err != nil {
		return err
	}
	if c.Output == "" {
		_, err = env.stdout.Write(localcube.FormatDefinition(def))
		return err
	}
	return writeNew(c.Output, localcube.FormatDefinition(def))
}

func (c *initCommand) definition(ctx context.Context) (*localcube.Definition, error) {
	if !recipe.IsDefinition(c.Source) {
		return localcube.Infer(ctx, c.Source, localcube.InferOptions{Read: c.Read.options(), Tables: c.Table})
	}
	if len(c.Table) > 0 {
		return nil, fmt.Errorf("--table picks among the tables of some data, and %s is a definition; leave it out", c.Source)
	}
	def, err := localcube.ReadDefinition(c.Source)
	if err != nil {
		return nil, err
	}
	def.Source = cmp.Or(def.Source, ".")
	c.Read.override(&def.Read)
	return def, nil
}

// writeNew never replaces a file, which may be a definition that someone has edited.
func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already: remove it, or name another file", path)
	} else if err != nil {
		return err
	}
	if err = file.Close(); err == nil { // the name is ours now
		err = safefile.Replace(path, data, 0o666)
	}
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
