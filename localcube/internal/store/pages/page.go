// Package pages is how a cube file holds the names, keys and properties of
// members, and how they are searched.
package pages

import (
	"encoding/binary"
	"math"

	"github.com/pivotkit/pivotkit/localcube/internal/store/packed"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// FieldIndex returns the place of a field among those of a level. The captions come first, if only as none.
func FieldIndex(f olap.Field) int { return int(f) - int(olap.CaptionField) }

// Append appends a page of at most [olap.PageSize] texts, before compression.
func Append(page []byte, texts *rowset.Column) []byte {
	var nulls []uint32
	page = binary.AppendUvarint(page, uint64(texts.Len()))
	for member := range texts.Len() {
		page = binary.AppendUvarint(page, uint64(len(texts.Text(member))))
		if texts.IsNull(member) {
			nulls = append(nulls, uint32(member))
		}
	}
	page = packed.AppendSet(page, olap.SetOf(nulls...))
	for member := range texts.Len() {
		page = append(page, texts.Text(member)...)
	}
	return page
}

// Decode reads what [Append] wrote, after [packed.Compress]. It must have count entries.
func Decode(blob []byte, count int) (*olap.Page, error) {
	in := packed.Decompress(blob)
	in.Require(in.Count() == count)
	page := &olap.Page{Ends: make([]uint32, count)}
	end := 0
	for i := range page.Ends {
		end += in.Count()
		page.Ends[i] = uint32(end)
	}
	in.Require(int64(end) <= math.MaxUint32)
	page.Nulls = in.Set(uint32(count))
	page.Text = string(in.Bytes(end))
	if in.Err() != nil {
		return nil, in.Err()
	}
	return page, nil
}
