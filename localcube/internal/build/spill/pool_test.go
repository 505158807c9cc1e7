package spill_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

type disk [][]byte

func (d *disk) Blob(id int64) ([]byte, error) { return (*d)[id-1], nil }

func (d *disk) put(data []byte) (catalog.Ref, error) {
	*d = append(*d, data)
	return blobfile.RefOf(int64(len(*d)), data), nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRowsAreTheSameInMemoryAndOnDisk(t *testing.T) {
	const rows, batch = catalog.PartRows + 5000, 4096
	all := rowset.New([]rowset.Kind{{Type: olap.Text}, {Type: olap.Integer}})
	order := []uint32{olap.None}
	for i, row := range rand.New(rand.NewPCG(1, 1)).Perm(rows) {
		order = append(order, uint32(row))
		if i > batch && i%9001 == 0 {
			all.Add(all.Take([]uint32{olap.None}), 0)
		} else {
			all[0].AddText(fmt.Append(nil, "row ", i))
			all[1].AddInt(int64(-i))
		}
	}
	want := all.Take(order)
	for _, room := range []int64{0, 3 << 20, 1 << 30} {
		var d disk
		s := spill.NewPool(room, &d, d.put)
		w := s.NewWriter(all.Kinds(), room)
		for chunk := range slices.Chunk(vector.Sequence(0, rows), batch) {
			check(t, w.Append(t.Context(), all.Take(chunk)))
		}
		table, err := w.Close(t.Context())
		check(t, err)
		table, err = table.Pick(t.Context(), order)
		check(t, err)
		if (len(d) == 0) != (room == 1<<30) {
			t.Errorf("with room for %d bytes, %d blobs were spilled", room, len(d))
		}
		var file disk
		stored, err := table.Store(t.Context(), file.put)
		check(t, err)
		got, err := stored.Read(t.Context(), &file, len(all))
		check(t, err)
		for row := range order {
			if got.Hash(row) != want.Hash(row) {
				t.Fatalf("with room for %d bytes, row %d is %s, not %s", room, row, got.Describe(row), want.Describe(row))
			}
		}
	}
}
