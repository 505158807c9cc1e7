package catalog_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	inputtest.Must(t, err)
}

func isRefusal(err error, words string) bool {
	return errors.Is(err, olap.ErrUnsupported) && strings.Contains(err.Error(), words)
}

const (
	// The sales come to 7, of which Oslo has 3.
	sales    = "day,city,area,amount\n2025-01-05,Oslo,454,1\n2025-02-05,Oslo,454,2\n2025-02-06,Paris,105,4\n"
	lateSale = "2025-03-01,Rome,1285,10\n"
	shopYAML = `source: .
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Geo, levels: [{name: City, properties: [{name: Area}]}]}
      - {name: Date, date: day}
    measures: [{name: Amount, sum: amount}]
    partitions: {by: Date.Month}
    calculated: [{name: Double, mdx: "2 * [Measures].[Amount]"}]
    sets: [{name: Figures, mdx: "{[Measures].[Amount]}"}]
    kpis: [{name: Growth, value: "[Measures].[Amount]"}]
roles:
  - name: Oslo
    cubes: [{cube: Sales, dimensions: [{dimension: Geo, members: [{allow: "[Geo].[Oslo]"}]}]}]
`
)

// shop is a built file and a saved copy of it, which a test edits as a later release would have written them.
type shop struct {
	*testing.T
	dir, built, saved string
}

func newShop(t *testing.T) *shop {
	s := &shop{T: t, dir: inputtest.Folder(t, "sales.csv", sales, "shop.yaml", shopYAML)}
	files := t.TempDir()
	s.built = filepath.Join(files, "built.cub")
	s.saved = filepath.Join(files, "saved.cub")
	check(t, s.build(s.built))
	check(t, s.save(s.built, s.saved))
	return s
}

func (s *shop) build(path string) error {
	def := must(localcube.ReadDefinition(filepath.Join(s.dir, "shop.yaml")))
	_, err := localcube.Build(s.Context(), def, path, localcube.BuildOptions{})
	return err
}

func (s *shop) sellMore() {
	check(s.T, os.WriteFile(filepath.Join(s.dir, "sales.csv"), []byte(sales+lateSale), 0o600))
}

func (s *shop) with(connection string, use func(*provider.Conn) error) error {
	conn, err := provider.Open(s.Context(), connection)
	if err != nil {
		return err
	}
	return errors.Join(use(conn), conn.Close())
}

func (s *shop) save(origin, path string) error {
	return s.with(origin, func(conn *provider.Conn) error {
		_, err := conn.Save(s.Context(), path, provider.SaveOptions{})
		return err
	})
}

func (s *shop) total(connection string) (total string, err error) {
	err = s.with(connection, func(conn *provider.Conn) error {
		result, err := conn.Query(s.Context(), "SELECT FROM Sales")
		if err == nil {
			total = result.At().Value.String()
		}
		return err
	})
	return total, err
}

func (s *shop) expectTotal(connection, want string) {
	s.Helper()
	if got, err := s.total(connection); got != want || err != nil {
		s.Errorf("%s: got %q, %v; want %s", connection, got, err, want)
	}
}

// serve returns the address of a sync server of a file.
func (s *shop) serve(path string) string {
	file := must(localcube.Open(path, localcube.OpenOptions{}))
	handler := pivotsync.NewHandler(pivotsync.HandlerOptions{Open: func(*http.Request, string, []string) (pivotsync.Access, error) {
		return pivotsync.Access{Source: file}, nil
	}})
	server := httptest.NewServer(handler)
	s.Cleanup(func() {
		handler.Close()
		server.Close()
		file.Close()
	})
	return server.Listener.Addr().String()
}

// edits returns the ways of changing a file in place, or of bringing it up to date.
func (s *shop) edits(path string) map[string]func() error {
	ctx := s.Context()
	if path == s.saved {
		return map[string]func() error{"refresh of the copy": func() error {
			return s.with(s.built, func(conn *provider.Conn) error {
				_, err := conn.RefreshSaved(ctx, path, localcube.Resources{})
				return err
			})
		}}
	}
	outcome := func(_ *localcube.Report, err error) error { return err }
	full := []localcube.Command{{Type: localcube.ProcessFull}}
	return map[string]func() error{
		"refresh":  func() error { return outcome(localcube.Refresh(ctx, path, localcube.ProcessOptions{})) },
		"dry run":  func() error { return outcome(localcube.Refresh(ctx, path, localcube.ProcessOptions{DryRun: true})) },
		"process":  func() error { return outcome(localcube.Process(ctx, path, full, localcube.ProcessOptions{})) },
		"optimize": func() error { return outcome(localcube.Optimize(ctx, path, localcube.OptimizeOptions{})) },
	}
}

// writes adds to the edits the ways of replacing a file.
func (s *shop) writes(path string) map[string]func() error {
	writes := s.edits(path)
	writes["build"] = func() error { return s.build(path) }
	writes["save"] = func() error { return s.save(filepath.Join(s.dir, "shop.yaml"), path) }
	return writes
}

// expectRefusals checks that each write names what it does not know, and leaves the file alone.
func (s *shop) expectRefusals(path string, writes map[string]func() error, words string) {
	s.Helper()
	before := must(os.ReadFile(path))
	for name, write := range writes {
		if err := write(); !isRefusal(err, words) {
			s.Errorf("%s: got %v; want %s", name, err, words)
		}
		if !bytes.Equal(must(os.ReadFile(path)), before) {
			s.Fatalf("%s changed the file", name)
		}
	}
}

// laterFile is a file's catalog as plain JSON, with a writer for its blobs.
type laterFile struct {
	tree   any
	writer *blobfile.Writer
	blobs  []int64
}

func (s *shop) edit(path string, change func(*laterFile)) {
	w := must(blobfile.Edit(s.Context(), path, blobfile.WriteOptions{}))
	c := must(catalog.Decode(w.Head().Catalog))
	objects := append(c.Objects(), c.Fragments(must(c.ReadLedger(w))))
	f := &laterFile{tree: parse(w.Head().Catalog), writer: w, blobs: must(catalog.Blobs(w, objects))}
	change(f)
	check(s.T, errors.Join(w.Commit(must(json.Marshal(f.tree)), f.blobs), w.Close()))
}

func parse(data []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		panic(err)
	}
	return tree
}

func (f *laterFile) put(data []byte) catalog.Ref {
	ref := must(f.writer.Put(data))
	f.blobs = append(f.blobs, ref.ID)
	return ref
}

// set gives a value to a path such as "schema.Cubes.0.Note". A step "*" is any one key, and
// "@" enters the JSON of a blob or of a text.
func (f *laterFile) set(path string, value any) {
	f.tree = f.replaced(f.tree, strings.Split(path, "."), value)
}

func (f *laterFile) replaced(tree any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	within := func(data []byte) []byte { return must(json.Marshal(f.replaced(parse(data), path[1:], value))) }
	switch tree := tree.(type) {
	case string:
		return string(within([]byte(tree)))
	case []any:
		i := must(strconv.Atoi(path[0]))
		tree[i] = f.replaced(tree[i], path[1:], value)
		return tree
	case map[string]any:
		key := path[0]
		switch key {
		case "@":
			var ref catalog.Ref
			if err := json.Unmarshal(must(json.Marshal(tree)), &ref); err != nil {
				panic(err)
			}
			return f.put(within(must(ref.Read(f.writer))))
		case "*":
			for key = range tree {
				break
			}
		}
		tree[key] = f.replaced(tree[key], path[1:], value)
		return tree
	default:
		return f.replaced(map[string]any{}, path, value)
	}
}

func TestUnknownFieldsAllowQueriesButNoWrite(t *testing.T) {
	for _, c := range []struct {
		path, want string
		saved      bool
	}{
		{path: "later", want: `the field "later"`},
		{path: "schema.Cubes.0.Later", want: `the field "schema.Cubes.Later"`},
		{path: "schema.Levels.0.Properties.0.Later", want: `"schema.Levels.Properties.Later"`},
		{path: "groups.0.partitions.1.later", want: `"groups.partitions.later"`},
		{path: "ledger.@.groups.*.feeds.*.later", want: `"ledger.groups.feeds.later"`},
		{path: "recipe.@.cubes.0.later", want: `"definition.cubes.later"`},
		{path: "requires.write", want: `the feature "currencies"`},
		{saved: true, path: "schema.Measures.0.Later", want: `"schema.Measures.Later"`},
		{saved: true, path: "recipe.@.saved.later", want: `"recipe.saved.later"`},
		{saved: true, path: "requires.write", want: `the feature "currencies"`},
	} {
		t.Run(c.path, func(t *testing.T) {
			s := newShop(t)
			path := s.built
			if c.saved {
				path = s.saved
			}
			s.edit(path, func(f *laterFile) { f.set(c.path, []string{"currencies"}) })
			s.expectTotal(path, "7")
			s.expectTotal(s.serve(path), "7")
			if !c.saved {
				s.expectTotal("Data Source="+path+";Roles=Oslo", "3")
			}
			if damage, err := localcube.Verify(t.Context(), path); damage != nil || err != nil {
				t.Errorf("verifying gives %v, %v", damage, err)
			}
			s.expectRefusals(path, s.writes(path), c.want)
			s.sellMore()
			if c.saved {
				check(t, s.edits(s.built)["refresh"]())
			}
			s.expectRefusals(path, s.edits(path), c.want)
		})
	}
}

func TestACopySaysWhichFieldsItLacks(t *testing.T) {
	s := newShop(t)
	s.edit(s.built, func(f *laterFile) { f.set("schema.Cubes.0.Later", "text") })
	for _, origin := range []string{s.built, "Data Source=" + s.built + ";Roles=Oslo", s.serve(s.built)} {
		check(t, s.with(origin, func(conn *provider.Conn) error {
			report, err := conn.Save(t.Context(), s.saved, provider.SaveOptions{})
			if err == nil && !strings.Contains(strings.Join(report.Warnings, "\n"), `the copy lacks the field "Cubes.Later"`) {
				t.Errorf("%s: the warnings are %q", origin, report.Warnings)
			}
			return err
		}))
	}
}

// describe calls visit for each text in a value that describes it: a description, or any text that is stored only if it is used.
func describe(path string, v reflect.Value, visit func(path string, text reflect.Value)) {
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			describe(path, v.Index(i), visit)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			optional := field.Name == "Description" || strings.Contains(field.Tag.Get("json"), ",omit")
			if optional && value.Kind() == reflect.String {
				visit(path+"."+field.Name, value)
			} else if field.Name != "Roles" {
				describe(path+"."+field.Name, value, visit)
			}
		}
	default:
	}
}

// This finds code that copies a part of the schema field by field, and has missed a new one.
func TestDescriptiveTextsReachACopy(t *testing.T) {
	const mark = "1" // which is MDX too
	s := newShop(t)
	want := map[string]bool{}
	s.edit(s.built, func(f *laterFile) {
		schema := must(catalog.Decode(f.writer.Head().Catalog)).Schema
		describe("Schema", reflect.ValueOf(&schema).Elem(), func(path string, text reflect.Value) {
			text.SetString(mark)
			want[path] = true
		})
		f.set("schema", schema)
	})
	for _, origin := range []string{s.serve(s.built), "Data Source=" + s.built + ";Roles=Oslo"} {
		check(t, s.with(origin, func(conn *provider.Conn) error {
			_, err := conn.Save(t.Context(), s.saved, provider.SaveOptions{Where: []string{"[Geo].[Oslo]"}})
			return err
		}))
		file := must(blobfile.Open(s.saved))
		got := map[string]bool{}
		describe("Schema", reflect.ValueOf(must(catalog.Decode(file.Head().Catalog)).Schema), func(path string, text reflect.Value) {
			got[path] = got[path] || text.String() == mark
		})
		check(t, file.Close())
		for path := range want {
			if !got[path] {
				t.Errorf("a copy of %s has lost %s", origin, path)
			}
		}
	}
}

func TestASelectionOfALaterReleaseIsNotGuessedAt(t *testing.T) {
	for _, field := range []string{"top", "lacks.rates"} {
		s := newShop(t)
		server := s.serve(s.built)
		s.edit(s.saved, func(f *laterFile) { f.set("recipe.@.saved.selection.@."+field, true) })
		s.expectTotal(s.saved, "7")
		writes := s.writes(s.saved)
		delete(writes, "build") // which reads no selection
		s.expectRefusals(s.saved, writes, strconv.Quote(field))
		check(t, s.with(server+";Offline File="+s.saved, func(conn *provider.Conn) error {
			result, err := conn.Query(t.Context(), "SELECT FROM Sales")
			if err == nil && !strings.Contains(strings.Join(result.Warnings, "\n"), "will answer no cell") {
				t.Errorf("%s: as an Offline File it gives the warnings %q", field, result.Warnings)
			}
			return err
		}))
	}
}

func TestWhatWouldBeMisreadIsRefusedByName(t *testing.T) {
	for _, c := range []struct {
		path  string
		value any
		want  string
	}{
		{"requires.read", []string{"roles", "currencies"}, `the feature "currencies"`},
		{"schema.Dialect", 2, `"dialect 2"`},
		{"schema.Measures.0.Aggregator", 6, `"aggregator 6"`},
		{"schema.Measures.0.OverTime", 6, `"time rule 6"`},
		{"schema.Measures.0.Type", 7, `"type 7"`},
		{"schema.Levels.0.Period", 10, `"period 10"`},
		{"schema.Levels.0.KeyTypes", "Bw==", `"type 7"`}, // JSON has a list of bytes in Base64
		{"schema.Levels.0.Properties.0.Type", 7, `"type 7"`},
		{"schema.Groups.0.Repeats", 4, `"repetition 4"`},
		{"origins.0.hierarchies.0.0.keys", "Bw==", `"type 7"`},
		{"keys.*.0.type", 7, `"type 7"`},
		{"groups.0.values.0.type", 7, `"type 7"`},
		{"groups.0.partitions.0.storage", "cloud", `"storage cloud"`},
	} {
		t.Run(c.path, func(t *testing.T) {
			s := newShop(t)
			server := s.serve(s.built)
			s.edit(s.built, func(f *laterFile) { f.set(c.path, c.value) })
			for _, connection := range []string{s.built, server, server + ";Offline File=" + s.saved} {
				if total, err := s.total(connection); !isRefusal(err, c.want) {
					t.Errorf("%s: got %q, %v; want %s", connection, total, err, c.want)
				}
			}
			if _, err := localcube.Verify(t.Context(), s.built); !isRefusal(err, c.want) {
				t.Errorf("verifying gives %v", err)
			}
			s.expectRefusals(s.built, s.writes(s.built), c.want)
		})
	}
}

func TestAFeatureIsNamedEvenIfItChangesTheCatalogsLayout(t *testing.T) {
	s := newShop(t)
	s.edit(s.built, func(f *laterFile) {
		f.set("requires.read", []string{"currencies"})
		f.set("database", []int{1})
	})
	if _, err := s.total(s.built); !isRefusal(err, `"currencies"`) {
		t.Errorf("got %v", err)
	}
	s.expectRefusals(s.built, s.writes(s.built), `"currencies"`)
}

func TestAnUnknownWordInTheDefinitionStopsARefresh(t *testing.T) {
	for _, path := range []string{"dialect", "cubes.0.measures.0.type", "cubes.0.partitions.storage", "badRows.unknownKey"} {
		s := newShop(t)
		s.edit(s.built, func(f *laterFile) { f.set("recipe.@."+path, "later") })
		s.sellMore()
		if err := s.edits(s.built)["refresh"](); err == nil || !strings.Contains(err.Error(), "later") {
			t.Errorf("%s: got %v", path, err)
		}
		s.expectTotal(s.built, "7")
	}
}

func TestAnUnknownFieldInARoleDenies(t *testing.T) {
	for _, path := range []string{"Roles.0.Later", "Roles.0.Cubes.0.Later", "Roles.0.Cubes.0.Hierarchies.0.Members.0.Later"} {
		s := newShop(t)
		s.edit(s.built, func(f *laterFile) { f.set("schema."+path, true) })
		total, err := s.total("Data Source=" + s.built + ";Roles=Oslo")
		if !errors.Is(err, olap.ErrDenied) || !strings.Contains(err.Error(), strings.ReplaceAll(path, ".0", "")) {
			t.Errorf("%s: got %q, %v", path, total, err)
		}
		s.expectTotal(s.built, "7")
	}
}

func TestAKnownFieldThatIsEmptyIsNotUnknown(t *testing.T) {
	s := newShop(t)
	s.edit(s.built, func(f *laterFile) {
		f.set("schema.Cubes.0.Later", true)
		f.set("schema.Roles.0.Except", []string{})
	})
	s.expectTotal("Data Source="+s.built+";Roles=Oslo", "3")
}

func TestAFieldThatOnlyFormat1HadIsNotUnknown(t *testing.T) {
	s := newShop(t)
	s.edit(s.built, func(f *laterFile) {
		f.set("ledger.@.groups.*.feeds.*.pieces.*.updated", catalog.Value{Value: olap.IntValue(2)})
	})
	s.sellMore()
	check(t, s.edits(s.built)["refresh"]())
	s.expectTotal(s.built, "17")
}

const model = "the weights of a model"

func attachModel(f *laterFile) {
	blobs := []catalog.Ref{f.put([]byte(model)), f.put([]byte("and their names"))}
	f.set("attachments", []catalog.Attachment{{Kind: "mining model", Name: "Buyer", Data: []byte(`{"depth":3}`), Blobs: blobs}})
}

// expectModel looks after a writer has freed every blob that the file's version does not list.
func (s *shop) expectModel(path, after string) {
	s.Helper()
	w := must(blobfile.Edit(s.Context(), path, blobfile.WriteOptions{NoGrace: true}))
	check(s.T, w.Close())
	file := must(blobfile.Open(path))
	defer file.Close()
	var got []string
	for _, a := range must(catalog.Decode(file.Head().Catalog)).Attachments {
		got = append(got, a.String(), string(a.Data))
		for _, ref := range a.Blobs {
			data, err := ref.Read(file)
			check(s.T, err)
			got = append(got, string(data))
		}
	}
	if want := []string{"mining model Buyer", `{"depth":3}`, model, "and their names"}; !slices.Equal(got, want) {
		s.Errorf("after %s the file has %q; want %q", after, got, want)
	}
	if damage, err := localcube.Verify(s.Context(), path); damage != nil || err != nil {
		s.Errorf("after %s, verifying gives %v, %v", after, damage, err)
	}
}

func TestAnAttachmentIsKept(t *testing.T) {
	s := newShop(t)
	var stray catalog.Ref // a blob that the catalog does not name
	s.edit(s.built, func(f *laterFile) {
		attachModel(f)
		stray = f.put([]byte("stray"))
	})
	s.edit(s.saved, attachModel)
	refreshCopy := s.edits(s.saved)["refresh of the copy"]
	check(t, refreshCopy())
	s.expectModel(s.saved, "a refresh that finds no change")

	s.sellMore()
	for name, edit := range s.edits(s.built) {
		check(t, edit())
		s.expectModel(s.built, name)
	}
	s.expectTotal(s.built, "17")
	file := must(blobfile.Open(s.built))
	defer file.Close()
	if _, err := stray.Read(file); err == nil {
		t.Error("no garbage was collected")
	}

	check(t, refreshCopy())
	s.expectModel(s.saved, "a refresh")
	s.expectTotal(s.saved, "17")
	check(t, s.writes(s.saved)["save"]())
	s.expectModel(s.saved, "a save")
}

func TestAnAttachmentIsNotReplaced(t *testing.T) {
	s := newShop(t)
	s.edit(s.built, attachModel)
	s.edit(s.saved, attachModel)
	const want = `the attachment "mining model Buyer"`
	built := s.writes(s.built)
	s.expectRefusals(s.built, map[string]func() error{"build": built["build"], "save": built["save"]}, want)
	s.expectRefusals(s.saved, map[string]func() error{"build": s.writes(s.saved)["build"]}, want)
}

func TestADamagedAttachmentIsFound(t *testing.T) {
	s := newShop(t)
	s.edit(s.saved, func(f *laterFile) {
		ref := f.put([]byte(model))
		ref.Sum++
		f.set("attachments", []catalog.Attachment{{Kind: "mining model", Name: "Buyer", Blobs: []catalog.Ref{ref}}})
	})
	if damage := must(localcube.Verify(t.Context(), s.saved)); len(damage) != 1 || damage[0].Object != "mining model Buyer" {
		t.Errorf("verifying gives %v", damage)
	}
	if err := s.edits(s.saved)["refresh of the copy"](); !errors.Is(err, olap.ErrDamaged) || !strings.Contains(err.Error(), "Buyer") {
		t.Errorf("a refresh gives %v", err)
	}
}

func TestAFileListsTheFeaturesThatItUses(t *testing.T) {
	s := newShop(t)
	for path, want := range map[string]string{
		s.built: `{"read":["roles"]}`,
		s.saved: `{"write":["saved-copy"]}`,
	} {
		file := must(blobfile.Open(path))
		if got := must(json.Marshal(must(catalog.Decode(file.Head().Catalog)).Requires)); string(got) != want {
			t.Errorf("%s requires %s; want %s", path, got, want)
		}
		check(t, file.Close())
	}
}
