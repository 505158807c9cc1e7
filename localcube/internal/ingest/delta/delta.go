// Package delta reads the log of a Delta Lake table, which says which of the
// folder's Parquet files are the table's rows now. The others hold rows that
// were deleted, updated or compacted, or that no commit ever took.
//
// It follows PROTOCOL.md of github.com/delta-io/delta.
package delta

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// LogFolder is the subfolder that makes a folder a Delta table.
const LogFolder = "_delta_log"

// Table is the latest version of a table.
type Table struct {
	Columns []Column
	Files   []File // by path
}

// File is one Parquet file of a table.
type File struct {
	Path string
	// Partition has the values of the partition columns, which the file itself lacks.
	Partition map[string]olap.Value
}

// action is one line of a commit, or one row of a checkpoint.
type action struct {
	Add, Remove, Sidecar *fileAction
	MetaData             *metadata
	Protocol             *protocol
}

type fileAction struct {
	Path            string // a URI
	PartitionValues map[string]string
	DeletionVector  *struct{}
}

type metadata struct {
	Format           struct{ Provider string }
	SchemaString     string
	PartitionColumns []string
	Configuration    map[string]string
}

type protocol struct {
	MinReaderVersion int
	ReaderFeatures   []string
}

// state is what the actions so far come to.
type state struct {
	root     string
	files    map[string]*fileAction // by decoded path
	metadata *metadata
	protocol *protocol
}

// Read replays the log of the table in a folder.
func Read(ctx context.Context, root string, openParquet OpenParquet) (*Table, error) {
	table, err := read(ctx, root, openParquet)
	if err != nil {
		return nil, fmt.Errorf("the Delta table %s: %w", root, err)
	}
	return table, nil
}

func read(ctx context.Context, root string, openParquet OpenParquet) (*Table, error) {
	log := log{folder: filepath.Join(root, LogFolder), openParquet: openParquet}
	checkpoint, commits, err := log.latest()
	if err != nil {
		return nil, err
	}
	s := &state{root: root, files: map[string]*fileAction{}}
	for _, name := range slices.Concat(checkpoint, commits) {
		actions, err := log.actions(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("%s/%s: %w", LogFolder, name, err)
		}
		if slices.Contains(checkpoint, name) { // its removals are only a record for VACUUM
			actions = slices.DeleteFunc(actions, func(a action) bool { return a.Remove != nil })
		}
		s.apply(actions)
	}
	if err := s.checkReadable(); err != nil {
		return nil, err
	}
	return s.table()
}

// apply takes the actions of one version, whose order means nothing. A file that
// is both removed and added has got another deletion vector, and stays.
func (s *state) apply(actions []action) {
	for _, a := range actions {
		if a.Remove != nil {
			delete(s.files, s.locate(a.Remove.Path))
		}
	}
	for _, a := range actions {
		switch {
		case a.Add != nil:
			s.files[s.locate(a.Add.Path)] = a.Add
		case a.MetaData != nil:
			s.metadata = a.MetaData
		case a.Protocol != nil:
			s.protocol = a.Protocol
		}
	}
}

// locate returns the path of a file. One in a store such as S3 keeps its URI, and is then not found.
func (s *state) locate(uri string) string {
	if strings.Contains(uri, "://") && !strings.HasPrefix(uri, "file:") {
		return uri
	}
	path := unescape(strings.TrimPrefix(uri, "file:"))
	if drive := strings.TrimLeft(path, "/"); filepath.VolumeName(drive) != "" {
		path = drive
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.root, path)
}

func unescape(uri string) string {
	if path, err := url.PathUnescape(uri); err == nil {
		return path
	}
	return uri
}

// knownFeatures are the reader features that a table may have. Some are allowed
// only while they are not in use, which checkReadable looks into.
var knownFeatures = []string{"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "variantType"}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s: export the table as plain Parquet files", olap.ErrUnsupported, fmt.Sprintf(format, args...))
}

func (s *state) checkReadable() error {
	switch {
	case s.protocol == nil || s.metadata == nil:
		return errors.New("its log has no protocol or no schema, so it is damaged")
	case s.protocol.MinReaderVersion > 3:
		return unsupported("it needs a reader of version %d", s.protocol.MinReaderVersion)
	case s.metadata.Format.Provider != "parquet":
		return unsupported("its files have the format %q", s.metadata.Format.Provider)
	}
	for _, feature := range s.protocol.ReaderFeatures {
		if !slices.Contains(knownFeatures, feature) {
			return unsupported("it needs the reader feature %q", feature)
		}
	}
	if mode := s.metadata.Configuration["delta.columnMapping.mode"]; mode != "" && !strings.EqualFold(mode, "none") {
		return unsupported("it uses column mapping")
	}
	for _, file := range s.files {
		if file.DeletionVector != nil {
			return unsupported("it has deletion vectors, which REORG TABLE ... APPLY (PURGE) would remove")
		}
	}
	return nil
}

func (s *state) table() (*Table, error) {
	columns, err := columnsOf(s.metadata.SchemaString)
	if err != nil {
		return nil, err
	}
	t := &Table{Columns: columns}
	for _, path := range slices.Sorted(maps.Keys(s.files)) {
		file := File{Path: path, Partition: map[string]olap.Value{}}
		for _, c := range columns {
			if !slices.ContainsFunc(s.metadata.PartitionColumns, c.isNamed) {
				continue
			}
			if file.Partition[c.Name], err = c.partitionValue(s.files[path].PartitionValues); err != nil {
				return nil, fmt.Errorf("%s: %w", s.files[path].Path, err)
			}
		}
		t.Files = append(t.Files, file)
	}
	return t, nil
}
