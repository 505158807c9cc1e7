package filetest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	_ "github.com/pivotkit/pivotkit/localcube/source/parquet"
	_ "github.com/pivotkit/pivotkit/localcube/source/xlsx"
	"github.com/pivotkit/pivotkit/provider"
)

// site is a folder of data, and a cube file elsewhere.
type site struct {
	*testing.T
	dir, cube string
	options   localcube.BuildOptions
	report    *localcube.Report // the last
}

// newSite takes the names and the contents of files, in turn.
func newSite(t *testing.T, files ...string) *site {
	return &site{T: t, dir: inputtest.Folder(t, files...), cube: filepath.Join(t.TempDir(), "test.cub")}
}

func (s *site) must(err error) {
	s.Helper()
	inputtest.Must(s.T, err)
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, content string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o644))
}

func (s *site) append(name, content string) {
	s.Helper()
	file, err := os.OpenFile(s.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	s.must(err)
	_, err = file.WriteString(content)
	s.must(err)
	s.must(file.Close())
}

// sums defines the sum of the column amount by the column key, with more keys of the cube.
func sums(from, key string, more ...string) string {
	dimension := fmt.Sprintf("{name: Key, levels: [{name: Day, column: %s}]}", key)
	if key == "day" {
		dimension = "{name: Key, date: day}"
	}
	return fmt.Sprintf(
		"tables: [{name: t, from: %q}]\ncubes: [{name: C, from: t, dimensions: [%s], measures: [{name: Amount, sum: amount}], %s}]\n",
		from, dimension, strings.Join(more, ", "))
}

const byFile = "partitions: {byFile: true}"

// build returns the cube's cells, or "error: " and a message.
func (s *site) build(yaml string) string {
	s.Helper()
	def, err := localcube.ParseDefinition("test.yaml", []byte(yaml))
	s.must(err)
	def.Dir = s.dir
	if def.Source == "" {
		def.Source = "."
	}
	return s.outcome(localcube.Build(s.Context(), def, s.cube, s.options))
}

func (s *site) refresh() string {
	return s.outcome(localcube.Refresh(s.Context(), s.cube, localcube.ProcessOptions{Resources: s.options.Resources}))
}

func (s *site) outcome(report *localcube.Report, err error) string {
	s.report = report
	if err != nil {
		return "error: " + err.Error()
	}
	return s.query(s.cube, "SELECT Measures.Amount ON 0, NON EMPTY [Key].[Day].Members ON 1 FROM C")
}

// query spells the first column of a result as "member=value ...".
func (s *site) query(location, mdx string) string {
	conn, err := provider.Open(s.Context(), location)
	if err != nil {
		return "error: " + err.Error()
	}
	defer conn.Close()
	result, err := conn.Query(s.Context(), mdx)
	if err != nil {
		return "error: " + err.Error()
	}
	var cells []string
	for row, tuple := range result.Axes[1].Tuples {
		cells = append(cells, tuple[0].Caption+"="+result.At(0, row).Value.String())
	}
	return strings.Join(cells, " ")
}

func (s *site) expect(got, want string) {
	s.Helper()
	inputtest.Expect(s.T, got, want)
}

// expectRead checks how many facts the last build or refresh has read.
func (s *site) expectRead(rows int64) {
	s.Helper()
	if s.report == nil || s.report.Read != rows {
		s.Errorf("got the report %+v, want %d rows read", s.report, rows)
	}
}

type sale struct {
	Shop   string `parquet:"shop"`
	Amount int64  `parquet:"amount"`
}

func parquetOf[Row any](rows ...Row) string {
	var b bytes.Buffer
	if err := parquet.Write(&b, rows); err != nil {
		panic(err)
	}
	return b.String()
}
