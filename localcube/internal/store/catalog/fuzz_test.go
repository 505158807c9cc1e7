package catalog_test

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/packed"
	"github.com/pivotkit/pivotkit/localcube/internal/store/pages"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// oneBlob is a file whose every blob is the same.
type oneBlob []byte

func (b oneBlob) Blob(int64) ([]byte, error) { return b, nil }

func (b oneBlob) ref() catalog.Ref {
	return catalog.Ref{ID: 1, Size: uint32(len(b)), Sum: crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli))}
}

const seedMembers = 3

func addSeeds(f *testing.F) {
	unpacked := func(r *packed.Reader) []byte { return r.Bytes(r.Len()) }
	names := &rowset.Column{Kind: rowset.Kind{Type: olap.Text}}
	names.AddText([]byte("Oslo"))
	names.AddNull()
	names.AddText([]byte("Bergen"))
	rows := names.Encode(0, seedMembers)
	shapes := catalog.EncodeShapes([]olap.Level{{FirstChild: []uint32{0, seedMembers}}, {Operators: "+-~", Unknown: olap.SetOf(2)}})
	level := catalog.LevelBlobs{Of: catalog.Ref{ID: 1}, Fields: [][]catalog.Ref{nil, {{ID: 2}}, {{ID: 3}}}}
	for _, seed := range [][]byte{
		rows, unpacked(packed.Unsqueeze(rows)), shapes, unpacked(packed.Decompress(shapes)),
		packed.AppendArray(nil, []uint32{0, 2, olap.None}), catalog.Directory{level, level}.Encode(), binary.AppendUvarint(nil, 1<<40),
	} {
		f.Add(seed)
	}
	f.Add(pages.Append(nil, names))
}

// FuzzBlobs gives each decoder bytes that pass their checksum, as they are and
// compressed, and uses all of what it accepts.
func FuzzBlobs(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		accepted := func(err error) bool {
			if err != nil && !errors.Is(err, olap.ErrDamaged) {
				t.Fatal(err)
			}
			return err == nil
		}
		for _, blob := range []oneBlob{data, packed.Compress(data), packed.Squeeze(data)} {
			o := catalog.DimensionTable{
				Hierarchies: [][]catalog.Level{{{Count: 1}, {Count: seedMembers}}}, Shapes: blob.ref(), Directory: blob.ref(),
			}
			if levels, err := o.ReadShapes(blob); accepted(err) && levels[0].ParentOf(seedMembers-1) != 0 {
				t.Errorf("the last member has no parent in %v", levels[0].FirstChild)
			}
			if directory, err := o.ReadDirectory(blob); accepted(err) && len(directory.Refs()) < 6 {
				t.Errorf("the directory %v lacks a page", directory)
			}
			if indexes, err := catalog.ReadIndexes(blob, blob.ref(), seedMembers); accepted(err) {
				for _, index := range indexes {
					if index >= seedMembers && index != olap.None {
						t.Errorf("the index %d was let through", index)
					}
				}
			}
			if page, err := pages.Decode(blob, seedMembers); accepted(err) {
				for member := range seedMembers {
					page.At(member)
				}
			}
			for _, kind := range []olap.Type{olap.Text, olap.Date} {
				stored := catalog.Rows{{Kind: rowset.Kind{Type: kind}, Len: seedMembers, Parts: []catalog.Ref{blob.ref()}}}
				if rows, err := stored.Read(t.Context(), blob, 1); accepted(err) {
					for row := range seedMembers {
						rows.Describe(row)
					}
				}
			}
		}
	})
}
