package funcs

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

func drills() []*eval.Func {
	const (
		two    = "({[Geo].[France], [Geo].[Italy]}"
		opened = "({[Geo].[Italy], [Geo].[Italy].Children, [Geo].[Norway]}"
		calc   = " INCLUDE_CALC_MEMBERS?"
		deeper = " hierarchy? RECURSIVE?" + calc
	)
	return []*eval.Func{
		call("DrilldownLevel", "set level? index?"+calc, drilldownLevel(0), expands,
			doc("Puts the children after each member of a level, or of the set's lowest. An index picks the hierarchy of a tuple.",
				"DrilldownLevel"+two+")", "{France, Lyon, Paris, Italy, Milan, Rome}")),
		call("DrilldownLevelTop", "set count level? value?"+calc, drilldownLevel(top), expands,
			doc("DrilldownLevel with only the children that have the largest values.",
				"DrilldownLevelTop"+two+", 1, , [Units])", "{France, Paris, Italy, Rome}")),
		call("DrilldownLevelBottom", "set count level? value?"+calc, drilldownLevel(bottom), expands,
			doc("DrilldownLevel with only the children that have the smallest values.",
				"DrilldownLevelBottom"+two+", 1, , [Units])", "{France, Lyon, Italy, Milan}")),
		call("DrilldownMember", "set targets:set"+deeper, drilldownMember(0), expands, opens,
			doc("Puts the children after each member that is a target. "+
				"With a hierarchy it opens that one, in the tuples that have a target.",
				"DrilldownMember"+two+", {[Geo].[Italy]})", "{France, Italy, Milan, Rome}")),
		call("DrilldownMemberTop", "set targets:set count value?"+deeper, drilldownMember(top), expands,
			doc("DrilldownMember with only the children that have the largest values.",
				"DrilldownMemberTop"+two+", {[Geo].[Italy]}, 1)", "{France, Italy, Rome}")),
		call("DrilldownMemberBottom", "set targets:set count value?"+deeper, drilldownMember(bottom), expands,
			doc("DrilldownMember with only the children that have the smallest values.",
				"DrilldownMemberBottom"+two+", {[Geo].[Italy]}, 1)", "{France, Italy, Milan}")),
		call("DrillupLevel", "set level?", drillupLevel,
			doc("Drops the members below a level, or those of the set's lowest.", "DrillupLevel"+opened+")", "{Italy, Norway}")),
		call("DrillupMember", "set targets:set", toggle(false),
			doc("Drops the descendants that follow each target.", "DrillupMember"+opened+", {[Geo].[Italy]})", "{Italy, Norway}")),
		call("ToggleDrillState", "set targets:set"+deeper, toggle(true), expands,
			doc("Closes each target that is open, and opens each that is closed.",
				"ToggleDrillState"+opened+", {[Geo].[Italy], [Geo].[Norway]})", "{Italy, Norway, Oslo}")),
		call("VisualTotals", "set pattern?", visualTotals,
			doc("Makes each member add up only the descendants that follow it. "+
				"In the pattern for its name, * is its own name and ** an asterisk.",
				"VisualTotals({[Geo].[Italy], [Geo].[Rome]}).Item(0).Value", "30")),
	}
}

// drill opens members of a set.
type drill struct {
	*eval.Eval
	guard                 eval.Guard
	calculated, recursive bool
	// end, if not 0, keeps only count children, from that end of a ranking by loop.
	end, count int
	loop       *eval.Loop
	// place returns the place in a tuple of the member to open, if it has one.
	place func(space.Tuple) (int, bool)
	out   space.Builder

	from     space.Set
	thin     func(space.Set) space.Set // see eval.Node
	openers  map[space.Member][]int    // the positions in from at which each member is opened
	families map[space.Member]*family
}

// family is the children of a member, by the other members that they exist with.
type family struct {
	relatives space.Index
	children  [][]space.Member
}

func newDrill(e *eval.Eval, a *eval.Args, end, countArg int) *drill {
	d := &drill{
		Eval:       e,
		guard:      a.Guard(e),
		thin:       a.Nodes[0].Thin,
		calculated: a.Flagged("INCLUDE_CALC_MEMBERS"),
		recursive:  a.Flagged("RECURSIVE"),
		end:        end,
	}
	if end != 0 {
		d.count = a.Scalar(countArg)(e).Int()
		d.loop = a.Loop(0, 3)
	}
	return d
}

// isOpen reports whether the tuple at a position lies below t at a place, and is like it before.
func isOpen(s space.Set, i int, t space.Tuple, place int) bool {
	if i >= s.Len() {
		return false
	}
	for k := range place {
		if !sameMember(t[k], s.Member(i, k)) {
			return false
		}
	}
	m := s.Member(i, place)
	return !sameMember(t[place], m) && t[place].Contains(m)
}

// hasChildNext is isOpen for a child alone.
func hasChildNext(s space.Set, i int, t space.Tuple, place int) bool {
	return isOpen(s, i, t, place) && sameMember(s.Member(i, place).Parent(), t[place])
}

// down opens the tuples that are not open already, as a test of the next one tells.
func (d *drill) down(s space.Set, opened func(space.Set, int, space.Tuple, int) bool) space.Set {
	d.from = s
	for i, t := range s.Tuples() {
		d.emit(t)
		if k, ok := d.place(t); ok && !opened(s, i+1, t, k) {
			d.open(t, k)
		}
	}
	return d.out.Set(s.Hierarchies())
}

func (d *drill) emit(t space.Tuple) {
	d.Step(1)
	d.out.Add(t)
}

func (d *drill) children(parent space.Member) space.Set {
	d.guard.Below(parent, parent.Base().Depth+1)
	if !d.calculated {
		return parent.Children()
	}
	return withCalculated(d.Eval, parent.Children(), parent.Hierarchy, func(m space.Member) bool { return m.Parent() == parent.Base() })
}

// existingChildren returns the children of a tuple's k-th member that exist with
// its others. One crossjoin serves all the tuples that open the same member.
func (d *drill) existingChildren(t space.Tuple, k int) space.Set {
	var places []int
	var relatives space.Tuple
	for i, m := range t {
		if i != k && (d.thin != nil || m.Hierarchy.Dimension == t[k].Hierarchy.Dimension && m.Hierarchy.HasRelatives()) {
			places = append(places, i)
			relatives = append(relatives, m)
		}
	}
	if places == nil {
		return d.children(t[k])
	}
	if d.openers == nil {
		d.openers = map[space.Member][]int{}
		d.families = map[space.Member]*family{}
		for i, other := range d.from.Tuples() {
			d.Step(1)
			if at, ok := d.place(other); ok {
				d.openers[other[at]] = append(d.openers[other[at]], i)
			}
		}
	}
	f := d.families[t[k]]
	if f == nil {
		f = d.newFamily(t[k], d.from.Pick(d, d.openers[t[k]]).Project(d, places))
		d.families[t[k]] = f
	}
	if !f.relatives.Has(relatives) { // recursion has led here
		f = d.newFamily(t[k], relatives.Set())
	}
	i, _ := f.relatives.Find(relatives)
	return space.List(t[k].Hierarchy.Shape(), f.children[i])
}

func (d *drill) newFamily(parent space.Member, relatives space.Set) *family {
	relatives = relatives.Distinct(d)
	f := &family{relatives: *space.IndexOf(d, relatives), children: make([][]space.Member, relatives.Len())}
	rows := space.Cross(relatives, d.children(parent))
	if d.thin != nil {
		rows = d.thin(rows)
	}
	for _, row := range d.Admit(d.Autoexists(rows)).Tuples() {
		d.Check()
		i, _ := f.relatives.Find(row[:len(row)-1])
		f.children[i] = append(f.children[i], row[len(row)-1])
	}
	return f
}

func (d *drill) open(t space.Tuple, k int) {
	children := d.existingChildren(t, k)
	if d.end != 0 {
		mark := d.Mark()
		d.Move(t...)
		children = extreme(d.Eval, d.loop, children, d.count, d.end)
		d.Restore(mark)
	}
	d.AdmitSize(d.out.Len()+children.Len(), len(t))
	t = slices.Clone(t)
	for t[k] = range children.Members() {
		d.emit(t)
		if !d.recursive {
			continue
		}
		if at, ok := d.place(t); ok && at == k {
			d.open(t, k)
		}
	}
}

// lowestLevel returns the deepest level that the tuples have at a place.
func lowestLevel(e *eval.Eval, s space.Set, place int) *space.Level {
	lowest := s.Member(0, place).Level
	for i := range s.Len() {
		e.Check()
		if l := s.Member(i, place).Level; l.Number > lowest.Number {
			lowest = l
		}
	}
	return lowest
}

func optionalLevel(e *eval.Eval, a *eval.Args, arg int) *space.Level {
	if !a.Has(arg) {
		return nil
	}
	return a.Level(arg)(e)
}

func drilldownLevel(end int) func(*eval.Args) eval.SetExpr {
	return func(a *eval.Args) eval.SetExpr {
		set := a.Set(0)
		levelArg := 2
		index := func(*eval.Eval) int { return 0 }
		if end == 0 {
			levelArg = 1
			index = a.Int(2, 0)
		}
		return func(e *eval.Eval) space.Set {
			s := set(e)
			level := optionalLevel(e, a, levelArg)
			k := index(e)
			if level != nil {
				k = slices.Index(s.Hierarchies(), level.Hierarchy)
			}
			if s.Len() == 0 || k < 0 || k >= s.Arity() {
				return s
			}
			d := newDrill(e, a, end, 1)
			if level == nil && !e.Cube.Rules.DrillsLowest && (end != 0 || a.Has(2)) {
				d.place = func(space.Tuple) (int, bool) { return k, true }
				return d.down(s, isOpen)
			} else if level == nil {
				level = lowestLevel(e, s, k)
			}
			d.place = func(t space.Tuple) (int, bool) { return k, t[k].Level == level }
			return d.down(s, isOpen)
		}
	}
}

// targeted returns the place of the member to drill in each tuple of s that has a target.
func targeted(e *eval.Eval, a *eval.Args, s space.Set, hierarchyArg int) func(space.Tuple) (int, bool) {
	targets := a.Set(1)(e)
	places := make([]int, targets.Arity())
	for k, h := range targets.Hierarchies() {
		places[k] = slices.Index(s.Hierarchies(), h)
	}
	if s.Len() == 0 || targets.Len() == 0 || slices.Contains(places, -1) {
		return func(space.Tuple) (int, bool) { return 0, false }
	}
	drilled := places[len(places)-1]
	if a.Has(hierarchyArg) {
		drilled = placeOf(s.Hierarchies(), a.Hierarchy(hierarchyArg)(e))
	}
	index := space.IndexOf(e, targets)
	key := make(space.Tuple, len(places))
	return func(t space.Tuple) (int, bool) {
		for i, k := range places {
			key[i] = t[k]
		}
		return drilled, index.Has(key)
	}
}

func drilldownMember(end int) func(*eval.Args) eval.SetExpr {
	return func(a *eval.Args) eval.SetExpr {
		set := a.Set(0)
		hierarchyArg := 4
		if end == 0 {
			hierarchyArg = 2
		}
		return func(e *eval.Eval) space.Set {
			s := set(e)
			d := newDrill(e, a, end, 2)
			d.place = targeted(e, a, s, hierarchyArg)
			return d.down(s, hasChildNext)
		}
	}
}

func toggle(opens bool) func(*eval.Args) eval.SetExpr {
	return func(a *eval.Args) eval.SetExpr {
		set := a.Set(0)
		return func(e *eval.Eval) space.Set {
			s := set(e)
			d := newDrill(e, a, 0, 0)
			d.place = targeted(e, a, s, 2)
			d.from = s
			for i := 0; i < s.Len(); i++ {
				t := s.Tuple(i)
				d.emit(t)
				k, ok := d.place(t)
				if ok && opens && !isOpen(s, i+1, t, k) {
					d.open(t, k)
				}
				for ok && isOpen(s, i+1, t, k) {
					e.Check()
					i++
				}
			}
			return d.out.Set(s.Hierarchies())
		}
	}
}

func drillupLevel(a *eval.Args) eval.SetExpr {
	set := a.Set(0)
	return func(e *eval.Eval) space.Set {
		s := set(e)
		level := optionalLevel(e, a, 1)
		if s.Len() == 0 {
			return s
		}
		k := 0
		keep := lowestLevel(e, s, 0).Number - 1
		if level != nil {
			k = placeOf(s.Hierarchies(), level.Hierarchy)
			keep = level.Number
		}
		if kept := s.Keep(e, func(t space.Tuple) bool { return t[k].Level.Number <= keep }); kept.Len() > 0 || level != nil {
			return kept
		}
		return s
	}
}

func visualTotals(a *eval.Args) eval.SetExpr {
	set := membersOnly(a, 0, "VisualTotals")
	pattern := a.Text(1)
	return func(e *eval.Eval) space.Set {
		s := set(e)
		members := s.AppendTo(e, nil)
		var later []space.Member // the outermost members that follow, nearest last
		for i, m := range slices.Backward(members) {
			e.Check()
			var parts []space.Member
			for n := len(later) - 1; n >= 0 && !sameMember(m, later[n]) && m.Contains(later[n]); n-- {
				parts = append(parts, later[n])
				later = later[:n]
			}
			if parts != nil {
				name := e.Reader.Name(m)
				if a.Has(1) {
					name = strings.NewReplacer("**", "*", "*", name).Replace(pattern(e))
				}
				members[i] = e.VisualTotal(m.Base(), name, space.List(s.Hierarchies(), parts).Distinct(e).AppendTo(e, nil))
			}
			later = append(later, members[i])
		}
		return space.List(s.Hierarchies(), members)
	}
}
