package blobfile

import (
	"slices"
	"sync"
)

// backlog numbers new blobs, and keeps those that come while the connection is
// busy, so that their goroutines can go on. Whoever next uses it inserts them first.
type backlog struct {
	mu     sync.Mutex
	lastID int64
	blobs  []newBlob
	bytes  int
}

type newBlob struct {
	id   int64
	data []byte
}

func (b *backlog) number(data []byte) newBlob {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastID++
	return newBlob{b.lastID, data}
}

// keep reports whether there was room for a copy of a blob.
func (b *backlog) keep(blob newBlob) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bytes+len(blob.data) > stageBytes {
		return false
	}
	b.blobs = append(b.blobs, newBlob{blob.id, slices.Clone(blob.data)})
	b.bytes += len(blob.data)
	return true
}

func (b *backlog) take() (blobs []newBlob) {
	b.mu.Lock()
	defer b.mu.Unlock()
	blobs, b.blobs, b.bytes = b.blobs, nil, 0
	return blobs
}
