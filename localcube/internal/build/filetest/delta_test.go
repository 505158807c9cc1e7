package filetest

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const (
	plainProtocol = `{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}`
	deltaSchema   = `{"type": "struct", "fields": [{"name": "shop", "type": "string"}, {"name": "amount", "type": "long"},
		{"name": "day", "type": "date"},
		{"name": "later", "type": {"type": "struct", "fields": [{"name": "note", "type": "string"}]}},
			{"name": "tags", "type": {"type": "array", "elementType": "long"}}]}`
)

func metadata(configuration string) string {
	return fmt.Sprintf(`{"metaData": {"format": {"provider": "parquet"}, "schemaString": %q, "partitionColumns": `+
		`["day"], "configuration": {%s}}}`, deltaSchema, configuration)
}

func features(names string) string {
	return `{"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": [` + names + `]}}`
}

func add(path, day string) string {
	return fmt.Sprintf(`{"add": {"path": %q, "partitionValues": {"day": %q}, "deletionVector": null}}`, path, day)
}

func remove(path string) string { return fmt.Sprintf(`{"remove": {"path": %q}}`, path) }

func logFile(version int, ending string) string {
	return fmt.Sprintf("sales/_delta_log/%020d.%s", version, ending)
}

func (s *site) commit(version int, actions ...string) {
	s.write(logFile(version, "json"), strings.Join(actions, "\n"))
}

// deltaSite has a table in which a.parquet has been replaced, and orphan.parquet was never committed.
func deltaSite(t *testing.T) *site {
	s := newSite(t, "sales/a.parquet", parquetOf(sale{"a", 1}), "sales/b 1.parquet", parquetOf(sale{"a", 2}),
		"sales/c.parquet", parquetOf(sale{"a", 4}), "sales/orphan.parquet", parquetOf(sale{"a", 100}))
	s.commit(0, plainProtocol, metadata(""), add("a.parquet", "2024-01-01"), add("b%201.parquet", "2024-01-02"))
	s.commit(1, `{"commitInfo": {}}`, add("c.parquet", "2024-01-01"), remove("a.parquet"))
	return s
}

const deltaCells = "2024-01-01=4 2024-01-02=2"

func TestADeltaLogSaysWhichFilesCount(t *testing.T) {
	s := deltaSite(t)
	for _, yaml := range []string{sums("sales/*.parquet", "day"), sums("sales", "day") + "source: sales", sums("sales", "day", byFile)} {
		s.expect(s.build(yaml), deltaCells)
	}
	s.expect(s.query(s.path("sales"), "SELECT Measures.Amount ON 0, NON EMPTY [Day].[Year].Members ON 1 FROM Sales"), "2024=6")

	s.write("sales/again.parquet", parquetOf(sale{"a", 4})) // the same bytes as c.parquet, which the log vouches for
	s.commit(2, add("again.parquet", "2024-01-01"), remove("b 1.parquet"))
	s.expect(s.refresh(), "2024-01-01=8")
	s.expectRead(1)
	s.expect(s.build(sums("sales", "later.note")), "(blank)=8")
	s.commit(3, remove("again.parquet"), remove("c.parquet"))
	s.expect(s.refresh(), "")
}

type checkpointRow struct {
	Add      *checkpointFile     `parquet:"add,optional"`
	Remove   *checkpointFile     `parquet:"remove,optional"`
	MetaData *checkpointMetadata `parquet:"metaData,optional"`
	Protocol *checkpointProtocol `parquet:"protocol,optional"`
}

type checkpointFile struct {
	Path            string            `parquet:"path"`
	PartitionValues map[string]string `parquet:"partitionValues"`
	DeletionVector  *deletionVector   `parquet:"deletionVector,optional"`
}

type deletionVector struct {
	StorageType string `parquet:"storageType"`
}

type checkpointMetadata struct {
	Format struct {
		Provider string `parquet:"provider"`
	} `parquet:"format"`
	SchemaString     string            `parquet:"schemaString"`
	PartitionColumns []string          `parquet:"partitionColumns,list"`
	Configuration    map[string]string `parquet:"configuration"`
}

type checkpointProtocol struct {
	MinReaderVersion int32    `parquet:"minReaderVersion"`
	ReaderFeatures   []string `parquet:"readerFeatures,list"`
}

// checkpointRows are those of deltaSite at version 1: the protocol, the metadata, and then the files.
func checkpointRows() []checkpointRow {
	m := &checkpointMetadata{SchemaString: deltaSchema, PartitionColumns: []string{"day"}}
	m.Format.Provider = "parquet"
	return []checkpointRow{
		{Protocol: &checkpointProtocol{3, []string{"deletionVectors", "timestampNtz"}}}, {MetaData: m},
		{Add: &checkpointFile{Path: "b%201.parquet", PartitionValues: map[string]string{"day": "2024-01-02"}}},
		{Add: &checkpointFile{Path: "c.parquet", PartitionValues: map[string]string{"day": "2024-01-01"}}},
		{Remove: &checkpointFile{Path: "a.parquet"}},
	}
}

func TestDeltaCheckpoints(t *testing.T) {
	rows := checkpointRows()
	for _, files := range [][]string{
		{logFile(1, "checkpoint.parquet"), parquetOf(rows...)},
		{
			logFile(1, "checkpoint.0000000001.0000000002.parquet"), parquetOf(rows[:3]...),
			logFile(1, "checkpoint.0000000002.0000000002.parquet"), parquetOf(rows[3:]...),
			logFile(2, "checkpoint.0000000001.0000000002.parquet"), parquetOf(rows[:2]...), // its other part never came
		},
		{
			logFile(1, "checkpoint.11111111-2222-3333-4444-555555555555.json"),
			features(`"v2Checkpoint"`) + metadata("") + `{"sidecar": {"path": "s.parquet"}}`,
			"sales/_delta_log/_sidecars/s.parquet", parquetOf(rows[2:]...),
		},
	} {
		s := deltaSite(t)
		s.must(os.Remove(s.path(logFile(0, "json"))))
		s.expect(s.build(sums("sales", "day")), "error: its log lacks version 0")
		for i := 0; i < len(files); i += 2 {
			s.write(files[i], files[i+1])
		}
		s.expect(s.build(sums("sales", "day")), deltaCells)
		s.commit(2, remove("c.parquet"))
		s.expect(s.refresh(), "2024-01-02=2")
	}
}

func TestWhatADeltaLogAsksTooMuchOf(t *testing.T) {
	for want, actions := range map[string][]string{
		"it has deletion vectors": {
			features(`"deletionVectors"`), `{"add": {"path": "c.parquet", "deletionVector": {"storageType": "i"}}}`, remove("c.parquet"),
		},
		"it uses column mapping":                {metadata(`"delta.columnMapping.mode": "name"`)},
		`the reader feature "catalogManaged"`:   {features(`"catalogManaged"`)},
		"a reader of version 4":                 {`{"protocol": {"minReaderVersion": 4}}`},
		"gone.parquet, which its log lists":     {add("gone.parquet", "2024-01-01")},
		`the partition value "soon"`:            {add("c.parquet", "soon")},
		"2.json: it is damaged or cut short":    {`{"remove": {"path": "c.par`},
		"s3://bucket/c.parquet, which its log ": {add("s3://bucket/c.parquet", "2024-01-01")},
	} {
		s := deltaSite(t)
		s.commit(2, actions...)
		s.expect(s.build(sums("sales", "day")), "error: "+want)
	}
	s := deltaSite(t)
	rows := checkpointRows()
	rows[3].Add.DeletionVector = &deletionVector{"u"}
	s.write(logFile(1, "checkpoint.parquet"), parquetOf(rows...))
	s.expect(s.build(sums("sales", "day")), "error: it has deletion vectors")
}
