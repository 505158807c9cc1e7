package feature

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/pivotkit/pivotkit/olap"
)

// Field is a field of a struct, or of one that is embedded in it, under the name that files and the wire give it.
type Field struct {
	Name  string
	Type  reflect.Type
	Index []int // for [reflect.Value.FieldByIndex]
}

// fieldsByType remembers what [Fields] has found, since finding it takes longer than reading a schema.
var fieldsByType sync.Map

// Fields lists those of a struct that have a name in a JSON tag. The caller must not change the list.
func Fields(t reflect.Type) (fields []Field) {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]Field)
	}
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			fields = append(fields, Field{Name: name, Type: f.Type, Index: f.Index})
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

// Unmarshal reads JSON, and also returns the paths of the fields that a T has no
// place for, such as "schema.Cubes.Actions". After a value of the wrong type it
// returns the error together with all else that it could read.
func Unmarshal[T any](data []byte) (value *T, unknown []string, err error) {
	value = new(T)
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if strict.Decode(value) == nil && strict.InputOffset() == int64(len(data)) {
		return value, nil, nil // the usual case takes one pass
	}
	var tree any
	if err := json.Unmarshal(data, &tree); err != nil {
		return new(T), nil, err
	}
	paths := unknownPaths{}
	paths.walk("", tree, reflect.TypeFor[T]())
	value = new(T)
	err = json.Unmarshal(data, value)
	return value, slices.Sorted(maps.Keys(paths)), err
}

type unknownPaths map[string]bool

// walk compares a tree of JSON with the type that it is read into.
func (u unknownPaths) walk(prefix string, tree any, t reflect.Type) {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return
	}
	items, _ := tree.([]any)
	object, _ := tree.(map[string]any)
	switch t.Kind() {
	case reflect.Pointer:
		u.walk(prefix, tree, t.Elem())
	case reflect.Slice, reflect.Array:
		for _, item := range items {
			u.walk(prefix, item, t.Elem())
		}
	case reflect.Map:
		for _, item := range object {
			u.walk(prefix, item, t.Elem())
		}
	case reflect.Struct:
		u.walkStruct(prefix, object, t)
	}
}

func (u unknownPaths) walkStruct(prefix string, object map[string]any, t reflect.Type) {
	fields := Fields(t)
	for name, value := range object {
		at := slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(f.Name, name) }) // as package json matches
		if at >= 0 {
			u.walk(prefix+name+".", value, fields[at].Type)
		} else {
			u[prefix+name] = true
		}
	}
}

// PassedOver divides a schema's unknown fields into those of its roles and the others.
func PassedOver(s *olap.Schema) (inRoles, others []string) {
	for _, path := range s.PassedOver {
		if strings.HasPrefix(path, "Roles.") {
			inRoles = append(inRoles, path)
		} else {
			others = append(others, path)
		}
	}
	return inRoles, others
}
