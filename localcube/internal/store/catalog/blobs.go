package catalog

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/packed"
	"github.com/pivotkit/pivotkit/olap"
)

// EncodeShapes writes the arrays and sets of a dimension table's levels, hierarchy by hierarchy.
func EncodeShapes(levels []olap.Level) []byte {
	var data []byte
	for _, l := range levels {
		data = packed.AppendArray(data, l.FirstChild)
		for _, s := range []olap.Set{l.Placeholders, l.DataMembers, l.Unknown, l.Namesakes} {
			data = packed.AppendSet(data, s)
		}
		data = append(binary.AppendUvarint(data, uint64(len(l.Operators))), l.Operators...)
	}
	return packed.Compress(data)
}

// ReadShapes returns levels that have only what [EncodeShapes] wrote.
func (t *DimensionTable) ReadShapes(blobs blobfile.Blobs) ([]olap.Level, error) {
	blob, err := t.Shapes.Read(blobs)
	if err != nil {
		return nil, err
	}
	in := packed.Decompress(blob)
	var shapes []olap.Level
	for _, levels := range t.Hierarchies {
		for depth, level := range levels {
			first := in.Array()
			count := level.Count
			if depth == len(levels)-1 {
				first = nil
			} else {
				in.Require(len(first) == int(count)+1 && first[0] == 0 && first[count] == levels[depth+1].Count && slices.IsSorted(first))
			}
			l := olap.Level{
				FirstChild: first, Placeholders: in.Set(count), DataMembers: in.Set(count),
				Unknown: in.Set(count), Namesakes: in.Set(count), Operators: string(in.Bytes(in.Count())),
			}
			in.Require(l.Operators == "" || len(l.Operators) == int(count) && strings.Trim(l.Operators, "+-*/~") == "")
			shapes = append(shapes, l)
		}
	}
	return shapes, in.Err()
}

// Directory lists the blobs of a dimension table's levels, hierarchy by hierarchy.
type Directory []LevelBlobs

// LevelBlobs is where a level's members are.
type LevelBlobs struct {
	Of     Ref     // an array that gives each of the table's rows its member
	Fields [][]Ref // the pages of the captions, the keys, the names and each property
}

// Encode returns what [DimensionTable.ReadDirectory] reads.
func (d Directory) Encode() []byte {
	var data []byte
	for _, l := range d {
		data = binary.AppendUvarint(appendRef(data, l.Of), uint64(len(l.Fields)))
		for _, pages := range l.Fields {
			data = binary.AppendUvarint(data, uint64(len(pages)))
			for _, page := range pages {
				data = appendRef(data, page)
			}
		}
	}
	return data
}

// ReadDirectory reads the directory of a processed table.
func (t *DimensionTable) ReadDirectory(blobs blobfile.Blobs) (Directory, error) {
	blob, err := t.Directory.Read(blobs)
	if err != nil {
		return nil, err
	}
	in := packed.NewReader(blob)
	var d Directory
	for _, level := range slices.Concat(t.Hierarchies...) {
		l := LevelBlobs{Of: readRef(in), Fields: make([][]Ref, in.Count())}
		in.Require(len(l.Fields) == 3+len(level.Properties))
		for f := range l.Fields {
			l.Fields[f] = make([]Ref, in.Count())
			in.Require(len(l.Fields[f]) == (int(level.Count)+olap.PageSize-1)/olap.PageSize || f == 0 && len(l.Fields[f]) == 0)
			for page := range l.Fields[f] {
				l.Fields[f][page] = readRef(in)
			}
		}
		d = append(d, l)
	}
	return d, in.Err()
}

// Refs lists the blobs that a directory names.
func (d Directory) Refs() (refs []Ref) {
	for _, l := range d {
		refs = append(append(refs, l.Of), slices.Concat(l.Fields...)...)
	}
	return refs
}

func appendRef(data []byte, ref Ref) []byte {
	for _, n := range [...]uint64{uint64(ref.ID), uint64(ref.Size), uint64(ref.Sum)} {
		data = binary.AppendUvarint(data, n)
	}
	return data
}

func readRef(in *packed.Reader) Ref {
	return Ref{ID: int64(in.Below(math.MaxInt64)), Size: uint32(in.Below(1 << 32)), Sum: uint32(in.Below(1 << 32))}
}

// EncodeArrays returns the blob that [ReadArrays] reads.
func EncodeArrays(arrays ...[]uint32) []byte {
	var data []byte
	for _, array := range arrays {
		data = packed.AppendArray(data, array)
	}
	return packed.Compress(data)
}

// ReadArrays reads a blob of count arrays.
func ReadArrays(blobs blobfile.Blobs, ref Ref, count int) ([][]uint32, error) {
	blob, err := ref.Read(blobs)
	if err != nil {
		return nil, err
	}
	in := packed.Decompress(blob)
	arrays := make([][]uint32, count)
	for i := range arrays {
		arrays[i] = in.Array()
	}
	return arrays, in.Err()
}

// ReadIndexes reads a blob of one array whose entries are below a limit, or olap.None.
func ReadIndexes(blobs blobfile.Blobs, ref Ref, limit int) ([]uint32, error) {
	arrays, err := ReadArrays(blobs, ref, 1)
	if err != nil {
		return nil, err
	}
	return arrays[0], CheckIndexes(ref, arrays[0], limit)
}

// CheckIndexes fails unless the entries of a blob's array are below a limit, or olap.None.
func CheckIndexes(ref Ref, array []uint32, limit int) error {
	var greatest uint32
	for _, index := range array {
		greatest = max(greatest, index+1) // olap.None wraps to 0
	}
	if int64(greatest) > int64(limit) {
		return blobfile.Damaged("blob %d does not fit its dimension", ref.ID)
	}
	return nil
}
