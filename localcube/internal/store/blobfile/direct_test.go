package blobfile

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

// fileWithBlob publishes a file whose one blob has several pages of random bytes.
func fileWithBlob(t *testing.T, path string, seed byte) (id int64, blob []byte) {
	t.Helper()
	blob = make([]byte, 10*pageSize+7)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(blob) // it never fails
	w, err := Create(t.Context(), path, WriteOptions{})
	if err != nil {
		t.Fatal(err)
	}
	ref, err := w.Put(blob)
	if err = errors.Join(err, w.Commit([]byte("{}"), []int64{ref.ID}), w.Publish(), w.Close()); err != nil {
		t.Fatal(err)
	}
	return ref.ID, blob
}

func openWithBlob(t *testing.T) (r *Reader, id int64, blob []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "one.cub")
	id, blob = fileWithBlob(t, path, 1)
	r, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() }) // it was only read
	return r, id, blob
}

// This also fails if a new go-sqlite3 keeps its handle elsewhere, which would only slow queries down.
func TestABlobIsReadIntoABufferOfItsSize(t *testing.T) {
	r, id, blob := openWithBlob(t)
	for _, size := range []int{0, len(blob) - 1, len(blob), len(blob) + 1} {
		buf := make([]byte, size)
		got, err := r.BlobInto(id, buf)
		if err != nil || !bytes.Equal(got, blob) {
			t.Fatalf("a buffer of %d bytes: got %d bytes and %v", size, len(got), err)
		}
		if used := bytes.Equal(buf, blob); used != (size == len(blob)) {
			t.Errorf("a buffer of %d bytes for a blob of %d: used is %v", size, len(blob), used)
		}
	}
}

func TestReadingIntoABufferReportsDamage(t *testing.T) {
	r, id, blob := openWithBlob(t)
	buf := make([]byte, len(blob))
	if _, err := r.BlobInto(id+1, buf); !errors.Is(err, olap.ErrDamaged) {
		t.Errorf("a missing blob: got %v", err)
	}
	if err := os.Truncate(r.path, 6*pageSize); err != nil {
		t.Fatal(err)
	}
	if _, err := r.BlobInto(id, buf); !errors.Is(err, olap.ErrDamaged) {
		t.Errorf("a file that was cut short: got %v", err)
	}
}

func TestReadingIntoABufferOutlastsAReplacedFile(t *testing.T) {
	r, id, blob := openWithBlob(t)
	fileWithBlob(t, r.path, 2)
	if got, err := r.BlobInto(id, make([]byte, len(blob))); err != nil || !bytes.Equal(got, blob) {
		t.Errorf("got other bytes than the reader's version has, or %v", err)
	}
}
