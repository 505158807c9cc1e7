package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

// asDocument sends any struct.
type asDocument[T any] struct{ value T }

func (m *asDocument[T]) layout(c *coder) { document(c, &m.value) }

// This is the example in document.go and in docs/internals/protocol.md.
func TestADocumentByHand(t *testing.T) {
	const want = "\x03\x04Name\x04Type" + "\x01\x03\x02Id" + "\x02\x01\x02" + "\x00"
	sent := asDocument[olap.Property]{olap.Property{Label: olap.Label{Name: "Id"}, Type: olap.Integer}}
	if got := string(Append(nil, &sent)); got != want {
		t.Errorf("got %q; want %q", got, want)
	}
	var got asDocument[olap.Property]
	if err := Decode(t.Context(), []byte(want), &got); err != nil || got != sent {
		t.Errorf("read %+v, %v", got, err)
	}
}

// These are the types of a later release, which has a field more at each depth.
type (
	laterAction struct {
		URLs  map[string][]string `json:"URLs"`
		Next  *laterAction        `json:"Next"`
		Value olap.Value          `json:"Value"`
		Ratio float64             `json:"Ratio"`
	}
	laterProperty struct {
		Unit string `json:"Unit"`
		olap.Property
	}
	laterLevel struct {
		Name       string          `json:"Name"`
		Icon       []uint32        `json:"Icon"`
		Properties []laterProperty `json:"Properties"`
		Count      uint32          `json:"Count"`
	}
	laterCube struct {
		Actions []laterAction `json:"Actions"`
		olap.Cube
	}
	laterSchema struct {
		Owner  string       `json:"Owner"`
		Levels []laterLevel `json:"Levels"`
		Cubes  []laterCube  `json:"Cubes"`
	}
	laterPartition struct {
		Region string `json:"Region"`
		olap.Partition
	}
	laterVersion struct {
		Partitions [][]laterPartition `json:"Partitions"`
		ID         string             `json:"ID"`
	}
	laterStateFields struct {
		Motto      string        `json:"Motto"`
		Version    *laterVersion `json:"Version"`
		Schema     *laterSchema  `json:"Schema"`
		PassedOver []string      `json:"PassedOver"`
	}
)

var laterState = asDocument[laterStateFields]{laterStateFields{
	Motto:   "Onward",
	Version: &laterVersion{ID: "v1", Partitions: [][]laterPartition{{{"north", olap.Partition{Name: "2024", Rows: 7}}}}},
	Schema: &laterSchema{
		Owner: "sales",
		Levels: []laterLevel{{
			Name: "City", Icon: []uint32{9, 1}, Count: 2, Properties: []laterProperty{{"km", olap.Property{Type: olap.Float}}},
		}},
		Cubes: []laterCube{{
			Actions: []laterAction{{
				URLs: map[string][]string{"en": {"a"}, "de": nil}, Next: &laterAction{Ratio: 0.5}, Value: olap.IntValue(3),
			}},
			Cube: olap.Cube{Label: olap.Label{Name: "Sales"}},
		}},
	},
	PassedOver: []string{"Measures.Unit"},
}}

func TestUnknownFieldsArePassedOverAtEveryDepth(t *testing.T) {
	data := Append(nil, &laterState)
	var got State
	if err := Decode(t.Context(), data, &got); err != nil {
		t.Fatal(err)
	}
	want := State{
		Version: &olap.Version{ID: "v1", Partitions: [][]olap.Partition{{{Name: "2024", Rows: 7}}}},
		Schema: &olap.Schema{
			Levels:     []olap.Level{{Label: olap.Label{Name: "City"}, Count: 2, Properties: []olap.Property{{Type: olap.Float}}}},
			Cubes:      []olap.Cube{{Label: olap.Label{Name: "Sales"}}},
			PassedOver: []string{"Measures.Unit", "Cubes.Actions", "Levels.Icon", "Levels.Properties.Unit", "Owner"},
		},
		PassedOver: []string{"Measures.Unit"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %+v\nwant %+v and %+v", got.Version, got.Schema, want.Version, want.Schema)
	}

	var later asDocument[laterStateFields]
	if err := Decode(t.Context(), data, &later); err != nil || !reflect.DeepEqual(later, laterState) {
		t.Errorf("the later release reads %+v, %v", later, err)
	}
	for end := range data {
		if err := Decode(t.Context(), data[:end], &State{}); !errors.Is(err, ErrMalformed) {
			t.Errorf("the first %d bytes give %v", end, err)
		}
	}
}

func namesOf(names ...string) []byte {
	var c coder
	list(&c, &names, text)
	return c.data
}

// recordOf returns a record of one field.
func recordOf(name byte, value ...byte) []byte {
	return slices.Concat(binary.AppendUvarint([]byte{name}, uint64(len(value))), value, []byte{0})
}

// faultyStates has some bytes by what is wrong with them.
func faultyStates() map[string][]byte {
	withSchemaField := func(name string, value ...byte) []byte {
		present := []byte{1}
		return append(namesOf("Schema", name), recordOf(1, append(present, recordOf(2, value...)...)...)...)
	}
	const levels = 200_000 // each a record of one byte
	return map[string][]byte{
		"a field has no name":         append(namesOf("Schema"), recordOf(2)...),
		"a field's name is too long":  append(namesOf(strings.Repeat("n", maxNameBytes+1)), 0),
		"it is cut off":               append(namesOf("Motto"), 1, 100, 0),
		"a field has bytes left over": withSchemaField("Dialect", 1, 1),
		"a number is too large":       withSchemaField("Dialect", 0x80, 2),
		"a list is cut off":           withSchemaField("Levels", binary.AppendUvarint(nil, 1<<62)...),
		"far more memory":             withSchemaField("Levels", append(binary.AppendUvarint(nil, levels+1), make([]byte, levels)...)...),
		"passes the limit":            append(namesOf(make([]string, MaxEntries+1)...), 0),
	}
}

func TestFaultyDocumentsAreRefused(t *testing.T) {
	for want, data := range faultyStates() {
		if err := Decode(t.Context(), data, &State{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
	var deep asDocument[laterAction]
	for range maxNesting + 1 {
		inner := deep.value
		deep.value = laterAction{Next: &inner}
	}
	err := Decode(t.Context(), Append(nil, &deep), &asDocument[laterAction]{})
	if !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), "too deeply") {
		t.Errorf("a deep document gives %v", err)
	}
}

// The bound on memory must leave room for a large schema of small objects.
func TestASchemaOfManyPlainLevelsIsRead(t *testing.T) {
	sent := State{Schema: &olap.Schema{}}
	for i := range 100_000 {
		level := olap.Level{Label: olap.Label{Name: fmt.Sprint("L", i)}, Hierarchy: olap.HierarchyID(i), KeyTypes: []olap.Type{olap.Text}}
		sent.Schema.Levels = append(sent.Schema.Levels, level)
	}
	var got State
	if err := Decode(t.Context(), Append(nil, &sent), &got); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("the schema comes back otherwise: %v", err)
	}
}
