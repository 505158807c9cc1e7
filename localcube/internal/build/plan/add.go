package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
)

// PrepareAdd demands that the object of an [Add] be whole. It reports whether a
// pass must see to that before [Planner.Add], or can do so along with the adding.
func (p *Planner) PrepareAdd(c Command) (passFirst bool, err error) {
	t, err := p.resolve(c.Object)
	if err != nil {
		return false, err
	}
	if c.hasRows() && len(t.dimensions)+len(t.groups) != 1 {
		return false, fmt.Errorf("say which dimension, measure group or partition of the %s gets the rows", t.kind)
	}
	p.demand(t, ifMissing, true)
	return c.hasRows() || t.dimensions != nil, nil
}

// Add returns the steps that add members, or the facts that the command names.
// What is new in a group's own sources it demands of the next pass.
func (p *Planner) Add(c Command) ([]Step, error) {
	t, err := p.resolve(c.Object)
	if err != nil {
		return nil, err
	}
	if c.hasRows() && t.groups != nil {
		g := t.groups[0]
		read, err := planAddition(g.group, t.partition, c, p.options.DryRun)
		if err != nil {
			return nil, g.group.Wrap(err)
		}
		p.phase++
		return g.record(readFacts(g.group, []Read{read}, nil)...), nil
	}
	var steps []Step
	for _, d := range t.dimensions {
		if d.table.Rows != resolve.FromTable && c.hasRows() {
			return nil, d.table.Wrap(errors.New("its members follow from the facts: add those"))
		}
		if d.table.Rows != resolve.FromTable {
			continue
		}
		step := ReadDimension{Dimension: d.table.Name, Why: commanded, Appends: true}
		if c.hasRows() {
			step.Addition = newAddition(d.table.Table, c)
		}
		steps = append(steps, step)
	}
	for _, g := range t.groups {
		g.wanted.add(t.partition)
		g.compared.add(t.partition)
		g.appendOnly = true
	}
	return p.recordCommand(steps), nil
}

// planAddition plans the reading of rows from elsewhere into a partition or, with "", wherever their keys say.
func planAddition(g *staging.Group, partition string, c Command, dryRun bool) (Read, error) {
	name, err := sourceFor(g, partition)
	if err != nil {
		return Read{}, err
	}
	r := Read{Source: name, Settings: g.Settings(name), Base: name, Appends: true}
	if g.By != nil {
		r.Settings = &g.Default
		r.Base = ""
		if partition != "" {
			r.Scope = scopeOf(g, []string{partition})
		}
	}
	if g.Ledger.Sources[name] == nil && !dryRun {
		return Read{}, fmt.Errorf("partition %s/%s has no source: refresh, and add to another", g.Name, name)
	}
	if r.Settings.Storage != definition.MOLAP {
		return Read{}, fmt.Errorf("the facts of %s stay in their database: add the rows there, and refresh", g.Name)
	}
	if earlier, ok := g.Ledger.Labels[c.Label]; ok {
		return Read{}, fmt.Errorf("the label %q is that of %s, whose rows would count twice; nothing was added",
			c.Label, report.Addition(&earlier))
	}
	r.Addition = newAddition(r.Settings.Table, c)
	return r, nil
}

// sourceFor returns the source under which the ledger keeps rows that are added to a partition or, with "", to the group.
func sourceFor(g *staging.Group, partition string) (string, error) {
	if g.By != nil || partition == "" {
		names := slices.Sorted(maps.Keys(g.Ledger.Sources))
		if len(names) == 0 || g.By == nil && len(names) > 1 {
			return "", fmt.Errorf(`say which partition gets the rows, as "%s/NAME"`, g.Name)
		}
		return names[len(names)-1], nil
	}
	name := partition
	for _, base := range g.BasesOf(partition) {
		if g.Ledger.Sources[name] == nil { // its own file is gone
			name = base
		}
	}
	return name, nil
}
