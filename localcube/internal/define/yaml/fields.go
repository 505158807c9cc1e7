package yaml

import (
	"reflect"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
)

// field is a key of an object, with its place in the struct.
type field struct {
	key   string
	index int
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for i := range t.NumField() {
		tag := t.Field(i).Tag
		if key, _, _ := strings.Cut(tag.Get("json"), ","); key != "" && key != "-" && tag.Get("yaml") != "-" {
			fields = append(fields, field{key, i})
		}
	}
	return fields
}

// fold makes distinctCount, distinct_count and Distinct-Count one key.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// hasShortForm reports whether an object may be written as its first field alone.
func hasShortForm(t reflect.Type) bool {
	switch reflect.Zero(t).Interface().(type) {
	case definition.Dimension, definition.Level, definition.Property, definition.Link, definition.Include, definition.CubeRule:
		return true
	}
	return false
}

// describe names a kind of object in a message.
func describe(t reflect.Type) string {
	switch reflect.Zero(t).Interface().(type) {
	case definition.Read:
		return `"read"`
	case definition.BadRows:
		return `"badRows"`
	case definition.Partitions, definition.Aggregations, definition.Include:
		return `"` + strings.ToLower(t.Name()) + `"`
	case definition.Calculated:
		return "a calculated member"
	case definition.KPI:
		return "a KPI"
	}
	return "a " + strings.Replace(strings.ToLower(t.Name()), "rule", " rule", 1)
}
