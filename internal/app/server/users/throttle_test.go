package users

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/pivotkit/pivotkit/olap"
)

func TestGuessingIsSlowed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.yaml")
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	if err := errors.Join(err,
		(&File{Users: []User{{Name: "ann", Hash: string(hash)}, {Name: "bob", Hash: string(hash)}}}).Write(path)); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		d, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		try := func(from, name, password string, want error) {
			t.Helper()
			if _, err := d.Login(t.Context(), netip.MustParseAddr(from), name, password); !errors.Is(err, want) {
				t.Errorf("%s from %s with %q: %v, want %v", name, from, password, err, want)
			}
		}
		const home, away = "192.0.2.1", "2001:db8::1"
		for range 2 * freeGuesses {
			try(home, "ann", "an old one", olap.ErrDenied)
		}
		try(home, "ann", "right", nil)

		for _, name := range []string{"ann", "nobody"} {
			for i := range freeGuesses {
				try(fmt.Sprint(away, i), name, fmt.Sprint(i), olap.ErrDenied)
			}
			try(away, name, "one more", olap.ErrBusy)
		}
		try(away, "ANN", "right", olap.ErrBusy)
		try(away, "bob", "right", nil)
		try(home, "ann", "right", nil)

		time.Sleep(guessPause)
		try(away, "ann", "right", nil)
		try(away, "ann", "one more", olap.ErrDenied)
		try(away, "ann", "and another", olap.ErrBusy)
	})
}
