// Package users reads and writes a server's users file, and checks passwords against it.
package users

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"
	"golang.org/x/crypto/bcrypt"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
)

// User is one entry of a users file.
type User struct {
	Name  string   `yaml:"name"`
	Hash  string   `yaml:"hash"` // of the password, by bcrypt
	Roles []string `yaml:"roles,omitempty,flow"`
	// Admin sees everything, and may process where the server allows that.
	Admin bool `yaml:"admin,omitempty"`
	// Bindings lets an administrator's processing commands carry SQL.
	Bindings bool `yaml:"bindings,omitempty"`
}

// File is the content of a users file.
type File struct {
	Users []User `yaml:"users"`
}

// Read reads and checks a users file.
func Read(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

func parse(path string, data []byte) (*File, error) {
	var f File
	if err := yaml.UnmarshalWithOptions(data, &f, yaml.Strict()); err != nil {
		// The error itself quotes the line, where someone may have typed a password.
		return nil, fmt.Errorf("%s: %s", path, strings.TrimSpace(yaml.FormatError(err, false, false)))
	}
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &f, nil
}

func (f *File) check() error {
	for i, u := range f.Users {
		_, unhashed := bcrypt.Cost([]byte(u.Hash))
		switch {
		case u.Name == "" || strings.ContainsFunc(u.Name, func(r rune) bool { return r == ':' || unicode.IsControl(r) }):
			return fmt.Errorf("user %d needs a name, with no colon or control character", i+1)
		case f.Find(u.Name) != &f.Users[i]:
			return fmt.Errorf("there are two users named %q", u.Name)
		case unhashed != nil:
			return fmt.Errorf("the hash of %q is not a bcrypt hash; make the entry with pivot user add", u.Name)
		case u.Admin && len(u.Roles) > 0:
			return fmt.Errorf("%q has roles and is an administrator, who sees everything; choose one", u.Name)
		case u.Bindings && !u.Admin:
			return fmt.Errorf("%q may send bindings, which only an administrator can", u.Name)
		}
	}
	return nil
}

// Find returns the user with a name in any letter case, or nil.
func (f *File) Find(name string) *User {
	if i := slices.IndexFunc(f.Users, func(u User) bool { return strings.EqualFold(u.Name, name) }); i >= 0 {
		return &f.Users[i]
	}
	return nil
}

// Write replaces the file at a path in one step. A new file is readable by its owner alone.
func (f *File) Write(path string) error {
	if err := f.check(); err != nil {
		return err
	}
	data, err := yaml.MarshalWithOptions(f, yaml.IndentSequence(true))
	if err != nil {
		return err
	}
	return safefile.Replace(path, data, 0o600)
}

// longestPassword is all that bcrypt reads, in bytes.
const longestPassword = 72

// Hash returns what a users file keeps in place of a password.
func Hash(password string) (string, error) {
	if password == "" || len(password) > longestPassword {
		return "", fmt.Errorf("a password has from 1 to %d bytes", longestPassword)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	return string(hash), err
}
