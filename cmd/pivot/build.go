package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/service/recipe"
	"github.com/pivotkit/pivotkit/internal/service/save"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

type buildCommand struct {
	Definition       string        `arg:"" help:"A YAML definition, a Mondrian schema, or the data itself: a file, a folder or a database URL."`
	Output           string        `short:"o" required:"" placeholder:"FILE.cub" help:"The cube file to write."`
	Source           string        `placeholder:"SOURCE" help:"The data, in place of the definition's own source."`
	Aggregations     string        `enum:"default,none" default:"default" help:"Whether to compute totals ahead: default or none."`
	LazyAggregations bool          `help:"Make the data queryable first, and then compute the aggregations."`
	Read             readFlags     `embed:""`
	Resources        resourceFlags `embed:""`
}

func (*buildCommand) Help() string {
	return `Examples:

  pivot build sales.csv -o sales.cub
  pivot build shop.yaml -o shop.cub
  pivot build Schema.xml --source postgres://ann@db.example.com/shop -o shop.cub

An earlier file stays as it is until the new one is complete.`
}

func (c *buildCommand) Run(ctx context.Context, env *environment) error {
	if c.Source != "" && !recipe.IsDefinition(c.Definition) {
		return usagef("--source goes with a definition, and the first argument is data itself")
	}
	def, err := recipe.Load(ctx, c.Definition, localcube.InferOptions{Read: c.Read.options()})
	if err != nil {
		return withoutDefinition(err, c.Definition, "")
	}
	c.Read.override(&def.Read)
	if c.Source != "" {
		if def.Source, err = absolute(c.Source); err != nil {
			return err
		}
	}
	report, err := c.Resources.watched(env, func(r localcube.Resources) (*localcube.Report, error) {
		return localcube.Build(ctx, def, c.Output, localcube.BuildOptions{
			NoAggregations: c.Aggregations == "none", LazyAggregations: c.LazyAggregations, Resources: r,
		})
	})
	if err != nil {
		return withoutDefinition(err, c.Definition, "")
	}
	if err := warnOfFormulas(ctx, env, def, c.Output); err != nil {
		return err
	}
	return writeSummary(env.stdout, "Built "+c.Output, report)
}

// warnOfFormulas names the calculations that do not fit the members which the data has.
func warnOfFormulas(ctx context.Context, env *environment, def *localcube.Definition, path string) error {
	return save.WithFile(ctx, path, func(snapshot olap.Snapshot) error {
		problems, err := engine.Check(ctx, snapshot)
		for _, p := range problems {
			env.warnf("%s: %s of cube %s cannot be used: %v",
				placeOf(def, snapshot.Schema(), p), cmp.Or(p.Name, "the script"), p.Cube, p.Err)
		}
		return err
	})
}

// placeOf finds where a problem's calculation is written: in its cube's own
// lists, or else somewhere that the cube includes.
func placeOf(def *localcube.Definition, s *olap.Schema, p engine.Problem) definition.Place {
	at := slices.IndexFunc(def.Cubes, func(cube definition.Cube) bool { return cube.Name == p.Cube })
	if at < 0 {
		return def.At
	}
	var own definition.Place
	cube := def.Cubes[at]
	switch {
	case p.Scripted:
	case p.Kind == calcs.Member:
		built := s.Cubes[slices.IndexFunc(s.Cubes, func(c olap.Cube) bool { return c.Name == p.Cube })].Calculated[p.Index]
		if i := slices.IndexFunc(cube.Calculated, func(m definition.Calculated) bool {
			return m.Name == p.Name &&
				m.MDX == built.Formula
		}); i >= 0 {
			own = cube.Calculated[i].At
		}
	case p.Kind == calcs.Set:
		if i := slices.IndexFunc(cube.Sets, func(set definition.Set) bool { return set.Name == p.Name }); i >= 0 {
			own = cube.Sets[i].At
		}
	case p.Kind == calcs.KPI:
		if i := slices.IndexFunc(cube.KPIs, func(k definition.KPI) bool { return k.Name == p.Name }); i >= 0 {
			own = cube.KPIs[i].At
		}
	}
	return cmp.Or(own, def.Cubes[at].At, def.At)
}
