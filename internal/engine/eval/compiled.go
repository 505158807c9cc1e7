package eval

import (
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// Compiled is what a cube's script and a connection's definitions have done to an evaluation. It never changes.
type Compiled struct {
	cube     *space.Cube
	made     []*Formula // of visual totals alone, since the binder has those of members
	script   script
	defaults []space.Member
	ruled    []bool
	warnings []string
}

// Compile returns what has been defined so far. The evaluation must define nothing more.
func (e *Eval) Compile() *Compiled {
	c := &Compiled{cube: e.Cube, script: e.script, defaults: e.initial.defaults, ruled: e.rules.ruled, warnings: e.Warnings}
	c.script.progress = progress{}
	c.script.indexRegions(e)
	for _, f := range e.made {
		if f != nil && f.Bind != nil {
			f = nil
		}
		c.made = append(c.made, f)
	}
	return c
}

// Cube returns the cube that the definitions are of.
func (c *Compiled) Cube() *space.Cube { return c.cube }

// Bytes estimates the memory that the regions take, with their indexes.
func (c *Compiled) Bytes() (bytes int64) {
	for _, a := range slices.Concat(c.script.values, c.script.properties) {
		for _, s := range a.Region {
			bytes += space.IndexBytes(s.Set.Len(), s.Set.Arity())
		}
	}
	return bytes
}

// Resume gives a new evaluation of the same cube all that another has compiled. The binder then calls [Eval.Define].
func (e *Eval) Resume(c *Compiled) {
	e.made = make([]*Formula, len(c.made))
	for i, f := range c.made {
		if f != nil {
			e.made[i] = new(*f)
		}
	}
	e.script = c.script
	e.script.values = slices.Clip(c.script.values)
	e.script.properties = slices.Clip(c.script.properties)
	e.script.freezes = slices.Clip(c.script.freezes)
	e.script.measures = maps.Clone(c.script.measures)
	copy(e.rules.ruled, c.ruled)
	e.Warnings = slices.Clone(c.warnings)
	for _, m := range c.defaults {
		if m != e.cur[m.Hierarchy.Index] {
			e.SetDefault(m)
		}
	}
}

// Define gives a calculated member its formula in this evaluation.
func (e *Eval) Define(f *Formula) {
	e.made[f.Member.ID-e.Cube.TierCount] = f
	f.memo.Size = valueBytes
}
