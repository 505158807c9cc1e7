package users

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"golang.org/x/crypto/bcrypt"
)

func TestOneAddressesLoginsDoNotHoldUpAnothers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.yaml")
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	if err := errors.Join(err, (&File{Users: []User{{Name: "ann", Hash: string(hash)}}}).Write(path)); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		d, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		const names = 50
		done, _ := d.turns.Take(t.Context(), "another")
		var logins sync.WaitGroup
		for i := range names {
			logins.Go(func() { _, _ = d.Login(t.Context(), netip.MustParseAddr("192.0.2.1"), fmt.Sprint(i), "wrong") })
		}
		synctest.Wait()
		var in atomic.Bool
		logins.Go(func() {
			_, err := d.Login(t.Context(), netip.MustParseAddr("192.0.2.2"), "ann", "right")
			in.Store(err == nil)
		})
		synctest.Wait()
		// A third address comes last, and stops the round after one turn of each.
		logins.Go(func() {
			done, _ := d.turns.Take(t.Context(), "a third")
			defer done()
			synctest.Wait()
			if !in.Load() {
				t.Error("ann has had no turn")
			}
		})
		synctest.Wait()
		done()
		logins.Wait()
	})
}
