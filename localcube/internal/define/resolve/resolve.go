package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// Resolve checks a definition and returns its model. A mistake comes as a
// [*definition.Error].
func Resolve(def *definition.Definition) (db *Database, err error) {
	if def == nil {
		return nil, &definition.Error{Message: "there is no definition"}
	}
	defer func() {
		switch raised := recover().(type) {
		case nil:
		case mistake:
			db = nil
			err = raised.err
		default:
			panic(raised)
		}
	}()
	r := &resolver{def: def, db: &Database{Description: def.Description, Warnings: slices.Clone(def.Warnings)}}
	r.database()
	return r.db, nil
}

// mistake unwinds the resolver to [Resolve], which spares every step an error result.
type mistake struct{ err *definition.Error }

func fail(at definition.Place, format string, args ...any) {
	panic(mistake{&definition.Error{At: at, Message: fmt.Sprintf(format, args...)}})
}

type resolver struct {
	def      *definition.Definition
	db       *Database
	progress []progress // of each cube
}

type progress uint8

const (
	waiting progress = iota
	resolving
	resolved
)

func (r *resolver) database() {
	def := r.def
	if oneOf(def.At, "dialect", def.Dialect, definition.Microsoft, definition.Mondrian) == definition.Mondrian {
		r.db.Dialect = olap.Mondrian
	}
	if len(def.Cubes) == 0 {
		fail(def.At, `there is no cube: list at least one under "cubes"`)
	}
	r.db.Name = cmp.Or(def.Name, def.Cubes[0].Name)
	r.checkTables()
	shared := namespace{kind: "shared dimension"}
	for i := range def.Dimensions {
		d := &def.Dimensions[i]
		shared.add(d.At, d.Name)
		if d.Use != "" {
			fail(d.At, `shared dimension %q has "use", which belongs in a cube's list of dimensions`, d.Name)
		}
		r.dimensionTable(d, definition.BadRows{}) // checks even one that no cube uses
	}
	cubes := namespace{kind: "cube"}
	for _, c := range def.Cubes {
		cubes.add(c.At, c.Name)
	}
	r.db.Cubes = make([]olap.Cube, len(def.Cubes))
	r.progress = make([]progress, len(def.Cubes))
	for i := range def.Cubes {
		r.cube(i)
	}
	roles := namespace{kind: "role"}
	for _, role := range def.Roles {
		roles.add(role.At, role.Name)
		r.db.Roles = append(r.db.Roles, r.role(role))
	}
}

// namespace keeps the names of one kind of object apart.
type namespace struct {
	kind  string
	taken map[string]bool
}

func (n *namespace) add(at definition.Place, name string) {
	switch {
	case strings.TrimSpace(name) == "":
		fail(at, `this %s has no "name"`, n.kind)
	case n.has(name):
		fail(at, "there is already a %s called %q: give one of them another name", n.kind, name)
	case n.taken == nil:
		n.taken = map[string]bool{}
	}
	n.taken[strings.ToLower(name)] = true
}

func (n *namespace) has(name string) bool { return n.taken[strings.ToLower(name)] }

// indexOf returns the place of a name among names, ignoring case, or -1.
func indexOf(names []string, name string) int {
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// pick is [indexOf] for a name that must be there. What it lacks is said as in
// "cube Sales has no measure".
func pick(at definition.Place, lack string, names []string, name string) int {
	i := indexOf(names, name)
	if i >= 0 {
		return i
	}
	if near := suggest.Nearest(name, slices.Values(names)); near != "" {
		fail(at, "%s %q; did you mean %q?", lack, name, near)
	}
	if len(names) > 0 && len(names) <= 12 {
		fail(at, "%s %q; the choices are %s", lack, name, strings.Join(names, ", "))
	}
	fail(at, "%s %q", lack, name)
	return -1
}

// oneOf returns the choice that value spells, ignoring case. It lets "" through.
func oneOf[S ~string](at definition.Place, key string, value S, choices ...S) S {
	if value == "" {
		return ""
	}
	return choices[pick(at, "there is no "+key, mapped(choices, func(s S) string { return string(s) }), string(value))]
}

func mapped[T, U any](items []T, f func(T) U) []U {
	var out []U
	for _, item := range items {
		out = append(out, f(item))
	}
	return out
}

// freshName returns the first of the choices that is not taken, or else the
// last with a number after it.
func freshName(taken []string, choices ...string) string {
	for _, name := range choices {
		if indexOf(taken, name) < 0 {
			return name
		}
	}
	for n := 2; ; n++ {
		if name := fmt.Sprintf("%s %d", choices[len(choices)-1], n); indexOf(taken, name) < 0 {
			return name
		}
	}
}

func firstList[T any](lists ...[]T) []T {
	for _, list := range lists {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}
