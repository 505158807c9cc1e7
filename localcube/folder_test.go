package localcube_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// folder is some data files, and the cube that is built from them.
type folder struct {
	*testing.T
	dir, cube string
	resources localcube.Resources // of build, refresh and process
}

// newFolder takes the names and the contents of files, in turn.
func newFolder(t *testing.T, files ...string) *folder {
	dir := t.TempDir()
	f := &folder{T: t, dir: dir, cube: filepath.Join(dir, "test.cub")}
	for pair := range slices.Chunk(files, 2) {
		f.write(pair[0], pair[1])
	}
	return f
}

func (f *folder) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *folder) write(name, content string) {
	f.Helper()
	f.check(os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600))
}

func (f *folder) read(name string) string {
	f.Helper()
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	f.check(err)
	return string(content)
}

func (f *folder) define(yaml string) *localcube.Definition {
	f.Helper()
	def, err := localcube.ParseDefinition("test.yaml", []byte(yaml))
	f.check(err)
	def.Dir = f.dir
	if def.Source == "" {
		def.Source = "."
	}
	return def
}

// done checks that some work has succeeded, and has left a sound file.
func (f *folder) done(report *localcube.Report, err error) *localcube.Report {
	f.Helper()
	f.check(err)
	damages, err := localcube.Verify(f.Context(), f.cube)
	f.check(err)
	if len(damages) > 0 {
		f.Fatalf("the file is damaged: %v", damages)
	}
	return report
}

func (f *folder) build(yaml string) *localcube.Report {
	f.Helper()
	return f.done(localcube.Build(f.Context(), f.define(yaml), f.cube, localcube.BuildOptions{Resources: f.resources}))
}

func (f *folder) refresh() *localcube.Report {
	f.Helper()
	return f.done(localcube.Refresh(f.Context(), f.cube, localcube.ProcessOptions{Resources: f.resources}))
}

func (f *folder) process(kind localcube.ProcessType, object string) *localcube.Report {
	f.Helper()
	return f.done(f.try(localcube.ProcessOptions{Resources: f.resources}, localcube.Command{Type: kind, Object: object}))
}

func (f *folder) try(o localcube.ProcessOptions, commands ...localcube.Command) (*localcube.Report, error) {
	return localcube.Process(f.Context(), f.cube, commands, o)
}

func (f *folder) info() *localcube.FileInfo {
	f.Helper()
	info, err := localcube.Info(f.Context(), f.cube)
	f.check(err)
	return info
}

// partitions spells each partition as its name, its rows and a star for each aggregation.
func (f *folder) partitions() string {
	f.Helper()
	var all []string
	for _, p := range f.info().Partitions {
		rows := fmt.Sprint(p.Rows)
		if !p.Processed {
			rows = "unprocessed"
		}
		all = append(all, p.Name+":"+rows+strings.Repeat("*", len(p.Aggregations)))
	}
	return strings.Join(all, ", ")
}

func (f *folder) equal(what string, got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (f *folder) fails(err error, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			f.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func changes(r *localcube.Report) string {
	var all []string
	for _, c := range r.Changes {
		all = append(all, c.Object+" "+c.Action)
	}
	return strings.Join(all, ", ")
}

// cells returns the first group's measures by some levels, as "member/member=value,value ...".
func (f *folder) cells(levels ...string) string {
	f.Helper()
	v, err := view(f.T, f.cube)
	f.check(err)
	defer v.Close()
	var grain []olap.LevelID
	for _, name := range levels {
		grain = append(grain, olap.LevelID(slices.IndexFunc(v.Schema().Levels, func(l olap.Level) bool { return l.Name == name })))
	}
	text, err := v.slice(0, grain, olap.Filter{})
	if err != nil {
		return err.Error()
	}
	return text
}

// viewer spells what a snapshot holds by names, so that two files can be compared.
type viewer struct {
	olap.Snapshot
	t     *testing.T
	names [][]string // by level
}

func view(t *testing.T, path string) (*viewer, error) {
	file, err := localcube.Open(path, localcube.OpenOptions{AllowSources: true})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	snapshot, err := file.Snapshot(t.Context())
	if err != nil {
		return nil, err
	}
	v := &viewer{Snapshot: snapshot, t: t}
	s := snapshot.Schema()
	if err := check.Schema(s); err != nil {
		t.Fatal(err)
	}
	for id := range s.Levels {
		texts, err := survey.Pages(t.Context(), v, olap.LevelID(id), olap.NameField, survey.All(&s.Levels[id]))
		if err != nil {
			_ = snapshot.Close()
			return nil, err
		}
		names := make([]string, s.Levels[id].Count)
		for member := range names {
			names[member], _ = texts.At(uint32(member))
		}
		v.names = append(v.names, names)
	}
	return v, nil
}

func (v *viewer) slice(group olap.GroupID, grain []olap.LevelID, filter olap.Filter) (string, error) {
	s := v.Schema()
	request := olap.Request{Group: group, Grain: grain, Filter: filter}
	for id, m := range s.Measures {
		if m.Group == group {
			request.Measures = append(request.Measures, olap.MeasureID(id))
		}
	}
	additive := request // what an aggregation can answer
	additive.Measures = slices.DeleteFunc(slices.Clone(request.Measures), func(m olap.MeasureID) bool {
		return s.Measures[m].Aggregator == olap.DistinctCount
	})
	reply, err := v.Read(v.t.Context(), olap.Batch{Slices: []olap.Request{request}})
	if err != nil {
		return "", err
	}
	all := reply.Slices[0]
	if reply, err = v.Read(v.t.Context(), olap.Batch{Slices: []olap.Request{additive}}); err != nil {
		return "", err
	} else if reply.Slices[0].Rows != all.Rows {
		return "", fmt.Errorf("%d rows with distinct counts, and %d without", all.Rows, reply.Slices[0].Rows)
	}
	rows := make([]string, all.Rows)
	for row := range rows {
		var members, values []string
		for i, level := range grain {
			if member := all.Members[i][row]; member != olap.None {
				members = append(members, v.names[level][member])
			}
		}
		for i, m := range request.Measures {
			column := &all.Values[i]
			if at := slices.Index(additive.Measures, m); at >= 0 {
				column = &reply.Slices[0].Values[at]
			}
			values = append(values, spell(&s.Measures[m], column, row))
		}
		rows[row] = strings.Join(members, "/") + "=" + strings.Join(values, ",")
	}
	return strings.Join(rows, " "), nil
}

func spell(m *olap.Measure, column *olap.Values, row int) string {
	switch {
	case column.IsEmpty(row):
		return ""
	case column.Floats != nil:
		return fmt.Sprint(column.Floats[row])
	case m.Aggregator == olap.DistinctCount:
		return fmt.Sprint(column.Ints[row])
	}
	return fmt.Sprint(olap.DecimalValue(column.Ints[row], m.Scale).Float())
}

// dump spells all members, and all measures by each level, both whole and under the level before's last member.
func dump(t *testing.T, path string) ([]string, error) {
	v, err := view(t, path)
	if err != nil {
		return nil, err
	}
	defer v.Close()
	var lines []string
	s := v.Schema()
	for id, l := range s.Levels {
		level := olap.LevelID(id)
		before := olap.LevelID((id + len(s.Levels) - 1) % len(s.Levels))
		lines = append(lines, fmt.Sprint("members of ", l.Name, v.names[id], l.FirstChild))
		for g := range olap.GroupID(len(s.Groups)) {
			if !s.Reaches(g, level) {
				continue
			}
			filters := []olap.Filter{{}}
			if count := s.Levels[before].Count; count > 0 && s.Reaches(g, before) {
				filters = append(filters, olap.AnyOf(olap.Product{{Level: before, Members: olap.SetOf(count - 1)}}))
			}
			for i, filter := range filters {
				text, err := v.slice(g, []olap.LevelID{level}, filter)
				if err != nil {
					return nil, err
				}
				lines = append(lines, fmt.Sprintf("%s by %s, filter %d: %s", s.Groups[g].Name, l.Name, i, text))
			}
		}
	}
	return lines, nil
}
