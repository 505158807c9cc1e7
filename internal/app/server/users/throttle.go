package users

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	freeGuesses = 5                // the passwords that a caller may try at once
	guessPause  = 10 * time.Second // for each one after those
	maxGuessers = 1 << 16
)

// throttle slows the guessing of passwords. It goes by address and name
// together, so that guessing locks out no user elsewhere, and no other user
// behind the same proxy.
type throttle struct {
	mu       sync.Mutex
	guessers *simplelru.LRU[guesser, guesses]
}

type guesser struct {
	network netip.Prefix
	name    [sha256.Size]byte
}

type guesses struct {
	last     []byte    // the digest of the latest
	forgiven time.Time // when none counts any more
}

func newThrottle() *throttle {
	guessers, _ := simplelru.NewLRU[guesser, guesses](maxGuessers, nil)
	return &throttle{guessers: guessers}
}

func guesserOf(from netip.Addr, name string) guesser {
	return guesser{remote.NetworkOf(from), sha256.Sum256([]byte(strings.ToLower(name)))}
}

// admit counts a password that has not passed before, unless it repeats the
// latest. During a pause it refuses the right one too, or the quick answer to
// that would tell it from the others.
func (t *throttle) admit(who guesser, digest []byte, passed bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	g, _ := t.guessers.Get(who)
	owed := max(time.Until(g.forgiven), 0)
	switch wait := owed - (freeGuesses-1)*guessPause; {
	case bytes.Equal(g.last, digest):
	case wait > 0:
		return &olap.Error{
			Kind:    olap.ErrBusy,
			Message: fmt.Sprintf("too many logins have failed; try again in %v", wait.Truncate(time.Second)+time.Second),
		}
	case !passed:
		t.guessers.Add(who, guesses{digest, time.Now().Add(owed + guessPause)})
	}
	return nil
}
