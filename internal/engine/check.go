package engine

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/olap"
)

// Problem is a calculation of a cube that does not bind.
type Problem struct {
	*calcs.Calculation
	Cube string
	Err  error
}

// Check binds every cube's calculations.
func Check(ctx context.Context, snap olap.Snapshot) (problems []Problem, err error) {
	defer fault.Recover(&err)
	c := NewSession(Options{}).begin(ctx, snap, nil)
	defer c.end()
	for i := range snap.Schema().Cubes {
		r := c.newRun(i)
		for _, p := range r.binder.Check(r.calculations, true) {
			problems = append(problems, Problem{p.Calculation, r.Cube.Name, p.Err})
		}
	}
	return problems, nil
}
