package plan

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// Type says what to do with an object.
type Type string

// The types of processing. Package localcube describes them.
const (
	Default   Type = "default"
	Full      Type = "full"
	Data      Type = "data"
	Indexes   Type = "indexes"
	Add       Type = "add"
	Update    Type = "update"
	Clear     Type = "clear"
	Structure Type = "structure"
	Drop      Type = "drop"
	Merge     Type = "merge"
)

// Command says what to do with one object. Package localcube describes its fields.
type Command struct {
	Type   Type
	Object string
	Into   string
	Table  definition.Table
	Rows   *source.Table
	Label  string
}

// hasRows reports whether the command names rows other than its object's own.
func (c *Command) hasRows() bool { return c.Rows != nil || !reflect.ValueOf(c.Table).IsZero() }

// Check fails if the command's fields do not go together.
func (c *Command) Check() error {
	switch {
	case c.Type != Add && c.hasRows():
		return fmt.Errorf(`only "add" takes rows, not %q`, c.Type)
	case c.Label != "" && !c.hasRows():
		return errors.New(`a label names the rows that an "add" takes from elsewhere, and this command has none`)
	case (c.Type == Merge) != (c.Into != ""):
		return errors.New(`"merge", and only that, needs a partition to merge into`)
	}
	return nil
}

// Waits reports whether earlier commands must be carried out first, since this one builds on their result or undoes it.
func (c *Command) Waits() bool {
	return slices.Contains([]Type{Clear, Structure, Add, Drop, Merge}, c.Type)
}

// Command turns any command but an [Add] into demands, and returns the steps that take effect at once.
func (p *Planner) Command(c Command) ([]Step, error) {
	t, err := p.resolve(c.Object)
	if err != nil {
		return nil, err
	}
	var steps []Step
	switch c.Type {
	case Default:
		p.demand(t, ifMissing, true)
	case Full, Data:
		steps = p.reload(nil, t, c.Type == Full)
	case Indexes:
		steps = p.reaggregate(t)
	case Update:
		err = p.update(t)
	case Clear:
		steps = t.clear()
	case Structure:
		steps = p.structure(t)
	case Drop, Merge:
		steps, err = p.rearrange(t, c)
	default:
		err = fmt.Errorf("there is no type of processing %q", c.Type)
	}
	if err != nil {
		return nil, err
	}
	return p.recordCommand(steps), nil
}

// demand asks for a target's facts, with their aggregations or not, and has its dimensions read under some condition.
func (p *Planner) demand(t target, dimensions condition, aggregations bool) {
	for _, d := range t.dimensions {
		d.demand = max(d.demand, dimensions)
	}
	for _, g := range t.groups {
		g.want(t.partition, aggregations)
	}
}

// withClear appends the clearing of a group to some steps, unless they have one.
func withClear(steps []Step, group, why string) []Step {
	for _, step := range steps {
		if earlier, ok := step.(ClearGroup); ok && earlier.Group == group {
			return steps
		}
	}
	return append(steps, ClearGroup{group, why})
}

// reload appends to steps those that have a target read anew.
func (p *Planner) reload(steps []Step, t target, aggregations bool) []Step {
	for _, d := range t.dimensions {
		steps = append(steps, ClearDimension{Dimension: d.table.Name, Reload: true})
		for _, g := range d.table.Groups() {
			if t.kind == dimensionKind {
				steps = withClear(steps, g.Name, d.table.Title()+" is read anew")
			}
			if p.options.Affected {
				p.Group(g).want("", aggregations)
			}
		}
	}
	for _, g := range t.groups {
		g.compared.add(t.partition)
		if t.partition == "" {
			steps = append(steps, ResetGroup{Group: g.group.Name})
		} else {
			steps = append(steps, ClearPartition{Group: g.group.Name, Partition: t.partition, Reload: true})
		}
	}
	p.demand(t, always, aggregations)
	return steps
}

func (p *Planner) reaggregate(t target) (steps []Step) {
	if t.kind == dimensionKind {
		for _, g := range t.dimensions[0].table.Groups() {
			t.groups = append(t.groups, p.Group(g))
		}
	}
	for _, g := range t.groups {
		g.aggregated.add(t.partition)
		steps = append(steps, DropAggregations{g.group.Name, t.partition})
	}
	return steps
}

func (p *Planner) update(t target) error {
	if t.dimensions == nil {
		return fmt.Errorf(`"update" is for a dimension or the database, not a %s: use "full" or "add", or refresh`, t.kind)
	}
	for _, d := range t.dimensions {
		d.demand = always
		for _, g := range d.table.Groups() {
			if p.options.Affected {
				p.Group(g).aggregated.all = true
			}
		}
	}
	return nil
}

func (t target) clear() (steps []Step) {
	for _, g := range t.groups {
		if t.partition == "" {
			steps = append(steps, ClearGroup{Group: g.group.Name})
		} else {
			steps = append(steps, ClearPartition{Group: g.group.Name, Partition: t.partition})
		}
	}
	for _, d := range t.dimensions {
		steps = append(steps, ClearDimension{Dimension: d.table.Name})
		for _, g := range d.table.Groups() {
			steps = withClear(steps, g.Name, d.table.Title()+" is cleared")
		}
	}
	return steps
}

func (p *Planner) structure(t target) []Step {
	for _, g := range t.groups {
		g.demandDimensions()
	}
	facts := target{groups: t.groups, partition: t.partition}
	return p.reload(facts.clear(), target{kind: dimensionKind, dimensions: t.dimensions}, true)
}

// rearrange drops a partition, or merges it into another.
func (p *Planner) rearrange(t target, c Command) ([]Step, error) {
	if t.kind != partitionKind {
		return nil, fmt.Errorf(`%q is for a partition, named as "Group/Partition", not a %s`, c.Type, t.kind)
	}
	g := t.groups[0].group
	if c.Type == Drop {
		return []Step{DropPartition{Group: g.Name, Partition: t.partition, Bases: g.BasesOf(t.partition)}}, nil
	}
	into, err := p.resolve("partition:" + g.Name + "/" + c.Into)
	if err != nil {
		into, err = p.resolve(c.Into)
	}
	switch {
	case err != nil:
		return nil, err
	case into.kind != partitionKind || into.groups[0].group != g || into.partition == t.partition:
		return nil, fmt.Errorf("%s/%s can be merged only into another partition of %[1]s", g.Name, t.partition)
	case g.Ledger.Dropped[t.partition] || g.Ledger.Dropped[into.partition]:
		return nil, errors.New(`a dropped partition cannot be merged: bring it back with "full"`)
	case g.Settings(t.partition).Storage != definition.MOLAP || g.Settings(into.partition).Storage != definition.MOLAP:
		return nil, errors.New("only partitions whose facts are in the file can be merged")
	}
	into.groups[0].aggregated.add(into.partition)
	return []Step{MergePartition{Group: g.Name, Partition: t.partition, Into: into.partition, Bases: g.BasesOf(t.partition)}}, nil
}
