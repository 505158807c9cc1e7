package users

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/bcrypt"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
)

// errLogin is the one answer to an unknown name and to a wrong password.
var errLogin = &olap.Error{Kind: olap.ErrDenied, Message: "the user name or the password is wrong"}

var errChanged = &olap.Error{Kind: olap.ErrDenied, Message: "the user's entry in the users file has changed"}

// Directory logs users in against a users file. It is safe for concurrent use.
type Directory struct {
	path     string
	key      []byte       // for the digests of passwords that have passed
	turns    remote.Turns // at bcrypt, by address, so that guessing takes neither every core nor others' turns
	throttle *throttle

	mu       sync.Mutex // guards what follows
	content  []byte
	decoy    string              // some user's hash, to make an unknown name cost as much time as a known one
	accounts map[string]*Account // by name in lower case
}

// Account is a user who can log in.
type Account struct {
	User
	// Valid ends when the user's entry changes or goes.
	Valid  context.Context
	revoke context.CancelCauseFunc
	passed atomic.Pointer[[]byte] // XMLA sends the password with every request, and bcrypt is slow
}

// Open reads the users file at a path.
func Open(path string) (*Directory, error) {
	d := &Directory{path: path, key: []byte(rand.Text()), throttle: newThrottle()}
	if _, err := d.Reload(); err != nil {
		return nil, err
	}
	return d, nil
}

// Reload reads the file again, and reports whether it has changed. If it
// cannot be read, the users stay as they are.
func (d *Directory) Reload() (changed bool, err error) {
	content, err := os.ReadFile(d.path)
	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil || d.accounts != nil && bytes.Equal(content, d.content) {
		return false, err
	}
	file, err := parse(d.path, content)
	if err != nil {
		return false, err
	}
	accounts := map[string]*Account{}
	for _, u := range file.Users {
		name := strings.ToLower(u.Name)
		a := d.accounts[name]
		if a == nil || !reflect.DeepEqual(a.User, u) {
			a = &Account{User: u}
			a.Valid, a.revoke = context.WithCancelCause(context.Background())
		}
		accounts[name] = a
		d.decoy = u.Hash
	}
	for name, old := range d.accounts {
		if accounts[name] != old {
			old.revoke(errChanged)
		}
	}
	d.content = content
	d.accounts = accounts
	return true, nil
}

// Login returns the account that a name and a password are of. It fails with
// [olap.ErrDenied], or with [olap.ErrBusy] after too many tries from an address.
func (d *Directory) Login(ctx context.Context, from netip.Addr, name, password string) (*Account, error) {
	d.mu.Lock()
	a := d.accounts[strings.ToLower(name)]
	hash := d.decoy
	d.mu.Unlock()
	mac := hmac.New(sha256.New, d.key)
	mac.Write([]byte(password))
	digest := mac.Sum(nil)
	passed := a.knows(digest)
	if err := d.throttle.admit(guesserOf(from, name), digest, passed); err != nil {
		return nil, err
	} else if passed {
		return a, nil
	}
	done, err := d.turns.Take(ctx, remote.NetworkOf(from).String())
	if err != nil {
		return nil, err
	}
	defer done()
	if a.knows(digest) { // it passed during the wait
		return a, nil
	}
	if a != nil {
		hash = a.Hash
	}
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil || a == nil || len(password) > longestPassword {
		return nil, errLogin
	}
	a.passed.Store(&digest)
	return a, nil
}

func (a *Account) knows(digest []byte) bool {
	if a == nil {
		return false
	}
	passed := a.passed.Load()
	return passed != nil && hmac.Equal(*passed, digest)
}
