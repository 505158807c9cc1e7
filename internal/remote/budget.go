package remote

import (
	"cmp"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/olap"
)

const (
	// free is what a call may hold uncounted, so that checks and cancellations always get through.
	free = 4 << 10
	// small is what a call may hold out of the reserve, so that large ones cannot keep out all others.
	small = 256 << 10
)

// Budget bounds the memory that no worker answers for: requests that are coming
// in or are queued, and replies that clients have yet to take.
type Budget struct {
	// Limit is the bytes of other calls past which one gets no more. A quarter more is a reserve.
	Limit int64

	large, reserve atomic.Int64
}

// Holding is one call's part of a budget. With no budget it is never refused.
type Holding struct {
	Budget *Budget
	bytes  int64
}

// shares divides some bytes of one call between the reserve and the rest.
func shares(bytes int64) (reserve, large int64) {
	if bytes > small {
		return 0, bytes
	}
	return max(bytes-free, 0), 0
}

// Add counts more bytes, or refuses with [olap.ErrBusy].
func (h *Holding) Add(bytes int64) error {
	b := h.Budget
	if b == nil {
		return nil
	}
	hadReserve, hadLarge := shares(h.bytes)
	reserve, large := shares(h.bytes + bytes)
	if large > 0 && b.large.Load()-hadLarge > b.Limit || reserve > 0 && b.reserve.Load()-hadReserve > b.Limit/4 {
		return fmt.Errorf("%w: the requests and replies on their way have reached the server's limit of %d bytes; try again shortly", olap.ErrBusy, b.Limit)
	}
	h.set(h.bytes + bytes)
	return nil
}

// Release gives back all that is held.
func (h *Holding) Release() {
	if h.Budget != nil {
		h.set(0)
	}
}

func (h *Holding) set(bytes int64) {
	hadReserve, hadLarge := shares(h.bytes)
	reserve, large := shares(bytes)
	h.Budget.reserve.Add(reserve - hadReserve)
	h.Budget.large.Add(large - hadLarge)
	h.bytes = bytes
}

// ReadAll is [io.ReadAll], and holds what it reads.
func (h *Holding) ReadAll(r io.Reader) ([]byte, error) { return io.ReadAll(heldReader{r, h}) }

type heldReader struct {
	in      io.Reader
	holding *Holding
}

func (r heldReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	if n == 0 {
		return 0, err
	}
	return n, cmp.Or(r.holding.Add(int64(n)), err)
}
