package engine

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/engine/bind"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/olap"
)

// Entry is the place of a calculation in one of a cube's lists.
type Entry = bind.Entry

// The lists of an [Entry].
const (
	Calculated = bind.Calculated
	Sets       = bind.Sets
	KPIs       = bind.KPIs
	Scripted   = bind.Scripted
)

// Problem is a stored calculation that does not bind.
type Problem struct {
	Cube, Name string
	Entry      Entry // zero for an assignment or a default member
	Err        error
}

// Check binds every cube's stored calculations.
func Check(ctx context.Context, snap olap.Snapshot) (problems []Problem, err error) {
	defer fault.Recover(&err)
	c := NewSession(Options{}).begin(ctx, snap, nil)
	defer c.end()
	for i := range snap.Schema().Cubes {
		problems = append(problems, c.newRun(i).problems()...)
	}
	return problems, nil
}

// CheckPart is [Check] for a snapshot with one cube, which was cut from a cube of
// another. A short name of something that was cut off does not pass to a namesake.
func CheckPart(ctx context.Context, part, whole olap.Snapshot, cube string) (problems []Problem, err error) {
	defer fault.Recover(&err)
	own, other := NewSession(Options{}).begin(ctx, part, nil), NewSession(Options{}).begin(ctx, whole, nil)
	defer own.end()
	defer other.end()
	r, origin := own.newRun(0), other.newRun(other.findCube(cubeName(cube)))
	r.binder.CutFrom(origin.binder, origin.stored)
	return r.problems(), nil
}

func (r *run) problems() (problems []Problem) {
	for _, p := range r.binder.Check(r.stored) {
		problems = append(problems, Problem{Cube: r.Cube.Name, Name: p.Name, Entry: p.Entry, Err: p.Err})
	}
	return problems
}

// Weed leaves out of a cube's members, sets and KPIs those that lost picks. It
// does not change the slices that the cube had, which others may share.
func Weed(cube *olap.Cube, lost func(Entry) bool) {
	cube.Calculated, cube.Sets, cube.KPIs = weed(cube.Calculated, Calculated, lost), weed(cube.Sets, Sets, lost), weed(cube.KPIs, KPIs, lost)
}

func weed[T any](items []T, list bind.List, lost func(Entry) bool) (kept []T) {
	for i, item := range items {
		if !lost(Entry{List: list, Index: i}) {
			kept = append(kept, item)
		}
	}
	return kept
}
