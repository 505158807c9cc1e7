package catalog

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
)

// Addition is the facts that one command added from elsewhere.
type Addition struct {
	What    string    `json:"what"` // for people: "late.csv"
	Time    time.Time `json:"time"`
	Rows    int64     `json:"rows"`
	Table   uint64    `json:"table,omitempty"` // a hash of the tables that they were read from; 0 if they were pushed
	Columns uint64    `json:"columns"`         // a hash of the names of all their columns
	Hashes  []Ref     `json:"hashes,omitempty"`
}

// AddedRow is the hashes of a row of an [Addition].
type AddedRow struct {
	Fact uint64 // of the fact that it made
	Row  uint64 // of all its columns
}

const addedRowBytes = 16

// WriteHashes stores the rows of an addition.
func (a *Addition) WriteHashes(put Put, rows []AddedRow) error {
	for part := range slices.Chunk(rows, PartRows) {
		data := make([]byte, 0, addedRowBytes*len(part))
		for _, row := range part {
			data = binary.LittleEndian.AppendUint64(data, row.Fact)
			data = binary.LittleEndian.AppendUint64(data, row.Row)
		}
		ref, err := put(data)
		if err != nil {
			return err
		}
		a.Hashes = append(a.Hashes, ref)
	}
	return nil
}

// ReadHashes visits the rows of an addition.
func (a *Addition) ReadHashes(blobs blobfile.Blobs, visit func(AddedRow)) error {
	for _, ref := range a.Hashes {
		data, err := ref.Read(blobs)
		if err != nil {
			return err
		}
		for ; len(data) >= addedRowBytes; data = data[addedRowBytes:] {
			visit(AddedRow{binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])})
		}
	}
	return nil
}
