package blobfile

import (
	"path/filepath"
	"testing"
)

func TestBlobsPutWhileTheWriterIsBusyAreReadAndCommitted(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "test.cub")
	w, err := Create(t.Context(), path, WriteOptions{})
	check(err)
	putWhileBusy := func(text string) Ref {
		w.mu.Lock()
		defer w.mu.Unlock()
		data := []byte(text)
		ref, err := w.Put(data)
		clear(data)
		check(err)
		return ref
	}
	read := func(blobs Blobs, ref Ref, want string) {
		t.Helper()
		if data, err := ref.Read(blobs); err != nil || string(data) != want {
			t.Errorf("got %q and %v, want %q", data, err, want)
		}
	}
	first := putWhileBusy("first")
	read(w, first, "first")
	last := putWhileBusy("last")
	check(w.Commit([]byte("{}"), []int64{first.ID, last.ID}))
	check(w.Publish())
	check(w.Close())
	file, err := Open(path)
	check(err)
	read(file, last, "last")
	check(file.Close())
}
