// Package mondrian reads a Mondrian 3 schema as a definition. Whatever it cannot
// honour is named in the definition's warnings.
package mondrian

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
)

type reader struct {
	def *definition.Definition
	err error // the first mistake; reading goes on, to no effect
	// relations has, for each of def.Tables, the table as the schema first gave it.
	relations []definition.Table
}

// Read converts a schema. Errors and places name the given file.
func Read(file string, data []byte) (*definition.Definition, error) {
	schema, err := parse(file, data)
	if err != nil {
		return nil, err
	}
	r := &reader{def: &definition.Definition{
		Name: schema.get("name"), Description: schema.get("description"), Dialect: definition.Mondrian, At: schema.at,
	}}
	switch {
	case schema.tag != "Schema":
		r.fail(schema, "this is not a Mondrian schema: it starts with <%s>, not <Schema>", schema.tag)
	case strings.HasPrefix(schema.get("metamodelVersion"), "4") || schema.one("PhysicalSchema") != nil:
		r.fail(schema, "this is a Mondrian 4 schema; only Mondrian 3 schemas can be read")
	default:
		r.schema(schema)
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.def, nil
}

func (r *reader) schema(schema *element) {
	for _, e := range schema.all("Dimension") {
		r.def.Dimensions = append(r.def.Dimensions, r.dimension(e, nil))
	}
	sets := r.sets(schema)
	for _, e := range schema.all("Cube", "VirtualCube") {
		if e.is("enabled", "false") {
			e.settle()
			continue
		}
		cube := r.cube(e)
		for _, set := range sets {
			if !slices.ContainsFunc(cube.Sets, func(s definition.Set) bool { return strings.EqualFold(s.Name, set.Name) }) {
				cube.Sets = append(cube.Sets, set)
			}
		}
		r.def.Cubes = append(r.def.Cubes, cube)
	}
	for _, e := range schema.all("Role") {
		r.role(e)
	}
	r.def.Tables = slices.DeleteFunc(r.def.Tables, isPlain)
	r.nameTheRest(schema)
}

// nameTheRest warns of all that was not read, once for each kind.
func (r *reader) nameTheRest(schema *element) {
	var kinds []string
	places := map[string][]definition.Place{}
	schema.unread(func(at definition.Place, tag, what string) {
		switch {
		case strings.HasPrefix(tag, "Agg"):
			what = "aggregate tables are not read: the cube file has aggregations of its own"
		case tag == "Annotations":
			what = "annotations are left out"
		default:
			what += " is not supported, and is left out"
		}
		if places[what] == nil {
			kinds = append(kinds, what)
		}
		places[what] = append(places[what], at)
	})
	for _, what := range kinds {
		warning := fmt.Sprintf("%s: %s", places[what][0], what)
		if more := len(places[what]) - 1; more > 0 {
			warning += fmt.Sprintf(" (and %d more like it)", more)
		}
		r.def.Warnings = append(r.def.Warnings, warning)
	}
}

func (r *reader) fail(e *element, format string, args ...any) {
	if r.err == nil {
		r.err = &definition.Error{At: e.at, Message: fmt.Sprintf(format, args...)}
	}
}

func (r *reader) warn(e *element, format string, args ...any) {
	r.def.Warnings = append(r.def.Warnings, e.at.String()+": "+fmt.Sprintf(format, args...))
}

// need returns an attribute that must be there.
func (r *reader) need(e *element, name string) string {
	value := e.get(name)
	if value == "" {
		r.fail(e, "<%s> needs the attribute %s", e.tag, name)
	}
	return value
}

// choose returns what an attribute's value stands for. The entry "" is its default.
func choose[T any](r *reader, e *element, name string, choices map[string]T) T {
	value := e.get(name)
	var known []string
	for key, choice := range choices {
		if strings.EqualFold(key, value) {
			return choice
		} else if key != "" {
			known = append(known, key)
		}
	}
	slices.Sort(known)
	r.fail(e, "%s=%q on <%s> is none of %s", name, value, e.tag, strings.Join(known, ", "))
	var zero T
	return zero
}
