package process

import (
	"bytes"
	"encoding/json"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// store is the blobs of a cube file, and those that a batch needs only while it runs.
type store struct {
	file   blobfile.Blobs
	writer *blobfile.Writer // nil in a dry run
	spill  spillFile
}

// Blob implements [cubefile.Blobs].
func (s *store) Blob(id int64) ([]byte, error) {
	if id >= firstSpilled {
		return s.spill.read(id - firstSpilled)
	}
	return s.file.Blob(id)
}

// putter returns where to put blobs: in the file if they are to last.
func (s *store) putter(lasting bool) scan.Put {
	if lasting && s.writer != nil {
		return s.writer.PutUnchecked
	}
	return s.spill.put
}

func (s *store) put(data []byte) (catalog.Ref, error) { return putBlob(s.putter(true), data) }

func putBlob(put scan.Put, data []byte) (catalog.Ref, error) {
	id, err := put(data)
	return blobfile.RefOf(id, data), err
}

// replace returns a blob of data, which is old if that holds the same.
func (s *store) replace(old catalog.Ref, data []byte) (catalog.Ref, error) {
	if old == blobfile.RefOf(old.ID, data) {
		if same, err := old.Read(s); err == nil && bytes.Equal(same, data) {
			return old, nil
		}
	}
	return s.put(data)
}

func (s *store) replaceJSON(old catalog.Ref, value any) (catalog.Ref, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return old, err
	}
	return s.replace(old, data)
}

func putTable(put scan.Put, table *scan.Table) (catalog.Ref, error) {
	data, err := table.MarshalBinary()
	if err != nil {
		return catalog.Ref{}, err
	}
	return putBlob(put, data)
}

// hashOf returns a hash, never 0, of some plain data.
func hashOf(parts ...any) uint64 {
	data, _ := json.Marshal(parts) // plain data
	return xxhash.Sum64(data) | 1
}
