package feature

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// Unmarshal reads JSON, and also returns the paths of the fields that a T has no
// place for, such as "schema.Cubes.Actions". After a value of the wrong type it
// returns the error together with all else that it could read.
func Unmarshal[T any](data []byte) (value *T, unknown []string, err error) {
	value = new(T)
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	refusal := strict.Decode(value)
	if refusal == nil && strict.InputOffset() == int64(len(data)) {
		return value, nil, nil
	}
	value = new(T)
	if err := json.Unmarshal(data, value); err != nil || refusal == nil {
		return value, nil, err
	}
	unknown, err = lostFields(data, value)
	return value, unknown, err
}

// lostFields lists the fields of some JSON that are gone once its value is written again.
func lostFields(data []byte, value any) ([]string, error) {
	again, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var before, after any
	if err := cmp.Or(json.Unmarshal(data, &before), json.Unmarshal(again, &after)); err != nil {
		return nil, err
	}
	lost := map[string]bool{}
	noteLost(lost, "", before, after)
	return slices.Sorted(maps.Keys(lost)), nil
}

func noteLost(lost map[string]bool, prefix string, before, after any) {
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for name, value := range before {
			if kept, ok := fields[name]; ok {
				noteLost(lost, prefix+name+".", value, kept)
			} else {
				lost[prefix+name] = true
			}
		}
	case []any:
		items, _ := after.([]any)
		for i := range min(len(before), len(items)) {
			noteLost(lost, prefix, before[i], items[i])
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
