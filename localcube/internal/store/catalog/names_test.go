package catalog_test

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/save"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/aggregate"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

var update = flag.Bool("update", false, "add the new fields to testdata/names.txt")

// always ends the line of a field that is written even when it is zero.
const always = " always"

// nameList has a line for each stored field: its path of JSON names, and the shape of its value.
type nameList struct {
	lines  []string
	faults []string
	paths  map[reflect.Type]string // where each struct was first met
}

func (n *nameList) add(path string, t reflect.Type) {
	if n.paths == nil {
		n.paths = map[reflect.Type]string{}
	}
	n.paths[t] = path
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && (name != "" || f.Type.Kind() != reflect.Struct):
			n.faults = append(n.faults, path+": "+f.Name+" may be embedded only as a struct with no tag")
		case f.Anonymous || !f.IsExported() || name == "-":
		case name == "":
			n.faults = append(n.faults, path+": the field "+f.Name+" has no JSON tag")
		case strings.Contains(options, "omit"):
			n.addField(path+"."+name, f.Type, "")
		default:
			n.addField(path+"."+name, f.Type, always)
		}
	}
}

func (n *nameList) addField(path string, t reflect.Type, ending string) {
	shape := n.shapeOf(path, t)
	n.lines = append(n.lines, path+" "+shape+ending)
}

// shapeOf also lists the fields of a struct that has not been met.
func (n *nameList) shapeOf(path string, t reflect.Type) string {
	switch t {
	case reflect.TypeFor[time.Time]():
		return "time"
	case reflect.TypeFor[json.RawMessage]():
		return "JSON"
	case reflect.TypeFor[catalog.Value]():
		return "value"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return n.shapeOf(path, t.Elem())
	case reflect.Slice:
		return "[]" + n.shapeOf(path, t.Elem())
	case reflect.Map:
		return "map[" + t.Key().Kind().String() + "]" + n.shapeOf(path, t.Elem())
	case reflect.Struct:
		if _, met := n.paths[t]; !met {
			n.add(path, t)
		}
		return "{" + n.paths[t] + "}"
	default:
		return t.Kind().String()
	}
}

// TestStoredNames holds each name in a file, and in a version on the wire, to its line in testdata/names.txt.
func TestStoredNames(t *testing.T) {
	const golden = "testdata/names.txt"
	var got nameList
	got.add("ref", reflect.TypeFor[catalog.Ref]())
	got.add("schema", reflect.TypeFor[olap.Schema]())
	got.add("version", reflect.TypeFor[olap.Version]())
	got.add("freshness", reflect.TypeFor[olap.Freshness]())
	got.add("catalog", reflect.TypeFor[catalog.Catalog]())
	got.add("plan", reflect.TypeFor[aggregate.Plan]())
	got.add("ledger", reflect.TypeFor[catalog.Ledger]())
	got.add("definition", reflect.TypeFor[definition.Definition]())
	got.add("recipe", reflect.TypeFor[catalog.SavedRecipe]())
	got.add("selection", reflect.TypeFor[save.Selection]())
	got.add("selection.lacks", reflect.TypeFor[engine.Lacks]())
	for _, fault := range got.faults {
		t.Error(fault)
	}
	pinned := strings.FieldsFunc(string(must(os.ReadFile(golden))), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range pinned {
		if !slices.Contains(got.lines, line) {
			t.Errorf("gone or changed, though files have it: %s", line)
		}
	}
	for _, line := range got.lines {
		switch {
		case slices.Contains(pinned, line):
		case strings.HasSuffix(line, always):
			t.Errorf("a new field needs omitzero, or it changes every hash, and keeps older releases from refreshing any file: %s", line)
		case !*update:
			t.Errorf("new; if it is meant, run this test with -update: %s", line)
		}
	}
	if *update && !t.Failed() {
		slices.Sort(got.lines)
		check(t, os.WriteFile(golden, []byte(strings.Join(got.lines, "\n")+"\n"), 0o644))
	}
}

func TestAFieldWithNoTagIsFound(t *testing.T) {
	type cube struct {
		olap.Label
		Note string
	}
	type schema struct {
		Cubes map[string][]*cube `json:"Cubes"`
	}
	var got nameList
	got.add("schema", reflect.TypeFor[schema]())
	if want := []string{"schema.Cubes: the field Note has no JSON tag"}; !slices.Equal(got.faults, want) {
		t.Errorf("got %q; want %q", got.faults, want)
	}
}

func TestAValueKeepsItsNames(t *testing.T) {
	if got := must(json.Marshal(catalog.Value{Value: olap.DecimalValue(125, 2)})); string(got) != `{"type":3,"text":"1.25"}` {
		t.Errorf("got %s", got)
	}
	if err := json.Unmarshal([]byte(`{"type":7,"text":"1"}`), new(catalog.Value)); !isRefusal(err, `"type 7"`) {
		t.Errorf("a value of an unknown type gives %v", err)
	}
}
