package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// creations is what a connection has made. It is kept as syntax, so that it
// outlives versions of the data, and is replaced whole, never changed.
type creations struct {
	id        string                   // differs between any two that sessions have had
	cubes     map[string]cubeCreations // by lower-case name
	functions map[string]*eval.Func    // by upper-case name
}

type cubeCreations struct {
	definitions []syntax.Definition // named without the cube
	subcubes    []subcube
}

type subcube struct {
	*syntax.Select
	older []syntax.Definition // the others were made under it, and go with it
}

func (c *creations) clone() *creations {
	next := &creations{id: c.id, cubes: map[string]cubeCreations{}, functions: map[string]*eval.Func{}}
	maps.Copy(next.cubes, c.cubes)
	maps.Copy(next.functions, c.functions)
	return next
}

func (c *creations) isEmpty() bool {
	for _, own := range c.cubes {
		if len(own.definitions)+len(own.subcubes) > 0 {
			return false
		}
	}
	return len(c.functions) == 0
}

// split parts a name such as [Sales].[Measures].[Margin] into the cube's and the rest.
func (c *call) split(name *syntax.Name) (cube, rest *syntax.Name) {
	first := name.Segments[0]
	cubes := c.snap.Schema().Cubes
	isCube := first.Is("CURRENTCUBE") ||
		slices.ContainsFunc(cubes, func(cube olap.Cube) bool { return strings.EqualFold(cube.Name, first.Text) })
	switch {
	case len(name.Segments) > 1 && (isCube || len(cubes) > 1 && !strings.EqualFold(first.Text, "Measures")):
		cube = &syntax.Name{Place: syntax.Place{Span: first.Span}, Segments: name.Segments[:1]}
		rest = &syntax.Name{Place: name.Place, Segments: name.Segments[1:]}
		return cube, rest
	case len(cubes) != 1:
		fault.At(name.Span, olap.ErrUnknownName, "start the name with its cube, as in [Cube].%s", syntax.Print(name))
	}
	return calcs.Named(cubes[0].Name), name
}

func (c *call) create(next *creations, statement *syntax.Create) {
	var cube *syntax.Name
	var defs []syntax.Definition
	local := func(name *syntax.Name) *syntax.Name {
		its, rest := c.split(name)
		if cube != nil && c.findCube(its) != c.findCube(cube) {
			fault.At(name.Span, olap.ErrSyntax, "one CREATE can define things in only one cube; write two")
		}
		cube = its
		return rest
	}
	for _, def := range statement.Definitions {
		switch def := def.(type) {
		case *syntax.CacheDef:
			c.open(def.Cube, def).prefetch(def)
		case *syntax.MemberDef:
			own := *def
			own.Name = local(def.Name)
			defs = append(defs, &own)
		case *syntax.SetDef:
			own := *def
			own.Name = local(def.Name)
			defs = append(defs, &own)
		case *syntax.CellDef:
			own := *def
			own.Name = local(def.Name)
			defs = append(defs, &own)
		}
	}
	if defs == nil {
		return
	}
	r := c.open(cube, statement)
	key := strings.ToLower(r.Cube.Name)
	own := next.cubes[key]
	for _, def := range defs {
		kind, name := identify(def)
		if _, exists := r.find(own.definitions, kind, name); exists {
			fault.At(name.Span, olap.ErrType, "this connection has a %s of that name already; DROP it first", strings.ToLower(string(kind)))
		}
	}
	r.binder.Define(defs, eval.QueryScope)
	for _, def := range defs {
		c.refuseParameters(def)
		if set, ok := def.(*syntax.SetDef); ok && !set.Dynamic {
			// Names cannot spell a visual total, so a set that has one keeps its formula.
			members := r.Admit(r.settle(r.binder.Axis(set.Name)))
			if members.Find(r, func(m space.Member) bool { return m != m.Base() }).IsNull() {
				set.Formula = r.spell(members)
			}
		}
	}
	own.definitions = slices.Concat(own.definitions, defs)
	next.cubes[key] = own
}

func (c *call) refuseParameters(tree syntax.Node) {
	syntax.Walk(tree, func(n syntax.Node) bool {
		if set, ok := n.(*syntax.SetDef); ok && !set.Dynamic {
			return false
		}
		if p, ok := n.(*syntax.Parameter); ok {
			fault.At(p.Span, olap.ErrUnsupported,
				"@%s lasts for one statement, and this definition for the connection; write its value", p.Name)
		}
		return true
	})
}

// spell writes a set by the names of its members, which mean the same in later versions.
func (r *run) spell(s space.Set) syntax.Expr {
	const nameBytes = 600 // of a member's syntax, and of what later statements bind it to
	r.Reserve(int64(r.Admit(s).Len()) * int64(1+s.Arity()) * nameBytes)
	r.Reader.WantLabels(s)
	spelled := &syntax.Set{}
	for _, tuple := range s.Tuples() {
		r.Check()
		item := &syntax.Tuple{}
		for _, m := range tuple {
			name, err := mdxparse.ParseExpr(r.Reader.UniqueName(m))
			if err != nil {
				fault.Abort(err)
			}
			item.Items = append(item.Items, name)
		}
		spelled.Items = append(spelled.Items, item)
	}
	return spelled
}

func identify(def syntax.Definition) (syntax.ObjectKind, *syntax.Name) {
	switch def := def.(type) {
	case *syntax.MemberDef:
		return syntax.MemberObject, def.Name
	case *syntax.SetDef:
		return syntax.SetObject, def.Name
	case *syntax.CellDef:
		return syntax.CellObject, def.Name
	}
	return "", nil
}

// find returns the index of the definition that has a kind and a name.
func (r *run) find(defs []syntax.Definition, kind syntax.ObjectKind, name *syntax.Name) (index int, found bool) {
	for i, def := range defs {
		r.Check()
		otherKind, other := identify(def)
		same := otherKind == kind && strings.EqualFold(other.Last().Text, name.Last().Text)
		if same && kind == syntax.MemberObject {
			// A member whose parent has gone can still be dropped by its name.
			_ = fault.Try(func() { same = strings.EqualFold(r.binder.UniqueName(other), r.binder.UniqueName(name)) })
		}
		if same {
			return i, true
		}
	}
	return 0, false
}

func (c *call) createSubcube(next *creations, statement *syntax.CreateSubcube) {
	if c.findCube(statement.Cube) != c.findCube(statement.Select.CubeName()) {
		fault.At(statement.Cube.Span, olap.ErrType, "a subcube has the name of the cube that it selects from")
	}
	c.refuseParameters(statement.Select)
	r := c.open(statement.Cube, statement)
	r.restrict(statement.Select, true)
	key := strings.ToLower(r.Cube.Name)
	own := next.cubes[key]
	own.subcubes = append(slices.Clip(own.subcubes), subcube{statement.Select, own.definitions})
	next.cubes[key] = own
}

func (c *call) drop(next *creations, statement *syntax.Drop) {
	for _, name := range statement.Names {
		cube := name
		rest := name
		if statement.Kind != syntax.SubcubeObject {
			cube, rest = c.split(name)
		}
		// What is dropped may be what no longer binds, so the run defines nothing.
		r := c.newRun(c.findCube(cube))
		key := strings.ToLower(r.Cube.Name)
		own := next.cubes[key]
		switch i, found := r.find(own.definitions, statement.Kind, rest); {
		case statement.Kind == syntax.SubcubeObject && len(own.subcubes) > 0:
			older := own.subcubes[len(own.subcubes)-1].older
			own.subcubes = own.subcubes[:len(own.subcubes)-1]
			own.definitions = slices.DeleteFunc(slices.Clone(own.definitions), func(def syntax.Definition) bool {
				return !slices.Contains(older, def)
			})
		case found:
			own.definitions = slices.Delete(slices.Clone(own.definitions), i, i+1)
		default:
			fault.At(name.Span, olap.ErrUnknownName, "this connection has created no %s %s",
				strings.ToLower(string(statement.Kind)), syntax.Print(name))
		}
		next.cubes[key] = own
	}
}
