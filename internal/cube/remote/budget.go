package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/pivotkit/pivotkit/olap"
)

const (
	// free is what a call may hold uncounted, so that checks and cancellations always get through.
	free = 4 << 10
	// small is what a call may hold out of the reserve, so that large ones cannot keep out all others.
	small = 256 << 10
)

// Budget bounds the memory that no worker answers for: requests that are coming
// in or are queued, and replies that clients have yet to take. One user may fill
// it, but loses the largest of their calls when another needs the room.
type Budget struct {
	// Limit is the bytes of other calls past which one gets no more. A quarter more is a reserve.
	Limit int64

	mu             sync.Mutex // guards the holdings too
	large, reserve account
}

// account is the holdings of one range of sizes.
type account struct {
	bytes  int64
	byUser map[string]*userAccount
}

type userAccount struct {
	bytes    int64
	holdings map[*Holding]struct{}
}

// Holding is one call's part of a budget. With no budget it is never refused.
type Holding struct {
	Budget *Budget
	User   string
	// Evict ends the call, for another user's sake. It must not block.
	Evict context.CancelCauseFunc

	bytes int64
}

// accountOf returns where a call of some size is counted, and the limit there. It is nil for none.
func (b *Budget) accountOf(bytes int64) (a *account, limit int64) {
	switch {
	case bytes > small:
		return &b.large, b.Limit
	case bytes > free:
		return &b.reserve, b.Limit / 4
	}
	return nil, 0
}

// Add counts more bytes, or refuses with [olap.ErrBusy].
func (h *Holding) Add(bytes int64) error {
	b := h.Budget
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	had := h.bytes
	h.setLocked(0)
	a, limit := b.accountOf(had + bytes)
	for a != nil && a.bytes > limit {
		victim := a.toEvict(h.User, had+bytes)
		if victim == nil {
			h.setLocked(had)
			return b.full()
		}
		victim.setLocked(0)
		victim.Evict(b.full())
	}
	h.setLocked(had + bytes)
	return nil
}

// full is short enough to be the reason for closing a WebSocket.
func (b *Budget) full() *olap.Error {
	return &olap.Error{Kind: olap.ErrBusy, Message: fmt.Sprintf(
		"%v: requests and replies on their way have reached its limit of %d bytes; try again shortly", olap.ErrBusy, b.Limit)}
}

// toEvict returns the largest holding of the user who has the most, if that is
// more than another user would have with some more bytes.
func (a *account) toEvict(user string, bytes int64) (largest *Holding) {
	most := &userAccount{bytes: bytes}
	if own := a.byUser[user]; own != nil {
		most.bytes += own.bytes
	}
	for _, other := range a.byUser {
		if other.bytes > most.bytes {
			most = other
		}
	}
	for h := range most.holdings {
		if largest == nil || h.bytes > largest.bytes {
			largest = h
		}
	}
	return largest
}

// Release gives back all that is held.
func (h *Holding) Release() { h.Shrink(0) }

// Shrink gives back all but some bytes.
func (h *Holding) Shrink(to int64) {
	if b := h.Budget; b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		h.setLocked(min(to, h.bytes))
	}
}

func (h *Holding) setLocked(bytes int64) {
	if a, _ := h.Budget.accountOf(h.bytes); a != nil {
		a.remove(h)
	}
	h.bytes = bytes
	if a, _ := h.Budget.accountOf(h.bytes); a != nil {
		a.add(h)
	}
}

func (a *account) add(h *Holding) {
	if a.byUser == nil {
		a.byUser = map[string]*userAccount{}
	}
	own := a.byUser[h.User]
	if own == nil {
		own = &userAccount{holdings: map[*Holding]struct{}{}}
		a.byUser[h.User] = own
	}
	a.bytes += h.bytes
	own.bytes += h.bytes
	own.holdings[h] = struct{}{}
}

func (a *account) remove(h *Holding) {
	own := a.byUser[h.User]
	a.bytes -= h.bytes
	own.bytes -= h.bytes
	delete(own.holdings, h)
	if len(own.holdings) == 0 {
		delete(a.byUser, h.User)
	}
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
