package vector_test

import (
	"reflect"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
)

func TestNullsStayWithTheirRows(t *testing.T) {
	plain := &vector.Numbers{Ints: []int64{1, 2, 3}}
	sparse := &vector.Numbers{Ints: []int64{4, 0, 6}, Nulls: []bool{false, true, false}}
	var got vector.Numbers
	check := func(want vector.Numbers) {
		t.Helper()
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
	got.Append(plain, 1, 3)
	check(vector.Numbers{Ints: []int64{2, 3}})
	got.Append(sparse, 1, 3)
	got.Append(plain, 0, 1)
	check(vector.Numbers{Ints: []int64{2, 3, 0, 6, 1}, Nulls: []bool{false, false, true, false, false}})
	got.Gather(&got, []uint32{2, 4})
	check(vector.Numbers{Ints: []int64{0, 1}, Nulls: []bool{true, false}})
	got.Gather(plain, []uint32{2, 0, 2})
	check(vector.Numbers{Ints: []int64{3, 1, 3}})
}

func TestAppendedTextsKeepTheirEnds(t *testing.T) {
	var first, second vector.Texts
	first.Add([]byte("ab"))
	second.Add(nil)
	second.Add([]byte("c"))
	first.Append(&second)
	for row, want := range []string{"ab", "", "c"} {
		if got := string(first.At(row)); got != want {
			t.Errorf("row %d is %q, want %q", row, got, want)
		}
	}
}

// The value is the two halves of 0xbb67ae8584caa738 * 0x9e3779b97f4a7c15, joined by exclusive or.
func TestMixIsThatOfReleasedFiles(t *testing.T) {
	if got := vector.Mix(1, 2); got != 0xf7d5a25f98f31cf9 {
		t.Errorf("got %#x", got)
	}
}
