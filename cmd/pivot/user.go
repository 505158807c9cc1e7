package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/server/users"
)

type userCommands struct {
	Add      userAddCommand      `cmd:"" help:"Add a user, and make the file if there is none."`
	Password userPasswordCommand `cmd:"" help:"Change a user's password."`
	Remove   userRemoveCommand   `cmd:"" help:"Remove a user."`
	List     userListCommand     `cmd:"" help:"List the users and their roles."`
}

// userEntry names one user of a users file.
type userEntry struct {
	File string `arg:"" help:"The users file."`
	Name string `arg:"" help:"The user's name."`
}

// change rewrites the file, in which the user must be.
func (e userEntry) change(change func(*users.File, *users.User) error) error {
	file, err := users.Read(e.File)
	if err != nil {
		return err
	}
	user := file.Find(e.Name)
	if user == nil {
		return fmt.Errorf("%s has no user %q", e.File, e.Name)
	}
	if err := change(file, user); err != nil {
		return err
	}
	return file.Write(e.File)
}

type userAddCommand struct {
	userEntry
	Role     []string `xor:"access" sep:"none" placeholder:"NAME" help:"A role of the user's; may be repeated. With none, the user sees only databases that define no roles."`
	Admin    bool     `xor:"access" help:"The user sees everything, and may process under pivot serve --xmla-process."`
	Bindings bool     `help:"An administrator's XMLA processing commands may carry SQL for the cube's sources."`
}

func (*userAddCommand) Help() string {
	return `The password is asked for on a terminal, and otherwise is the first line of standard input.

Examples:

  pivot user add users.yaml anna --role France
  pivot user add users.yaml root --admin < password.txt`
}

func (c *userAddCommand) Run(env *environment) error {
	file, err := users.Read(c.File)
	if errors.Is(err, fs.ErrNotExist) {
		file = &users.File{}
	} else if err != nil {
		return err
	}
	if file.Find(c.Name) != nil {
		return fmt.Errorf("%s has a user %q already; use pivot user password, or edit the file to change roles", c.File, c.Name)
	}
	hash, err := askPassword(env)
	if err != nil {
		return err
	}
	file.Users = append(file.Users, users.User{Name: c.Name, Hash: hash, Roles: c.Role, Admin: c.Admin, Bindings: c.Bindings})
	return file.Write(c.File)
}

type userPasswordCommand struct{ userEntry }

func (c *userPasswordCommand) Run(env *environment) error {
	return c.change(func(_ *users.File, user *users.User) (err error) {
		user.Hash, err = askPassword(env)
		return err
	})
}

type userRemoveCommand struct{ userEntry }

func (c *userRemoveCommand) Run() error {
	return c.change(func(file *users.File, _ *users.User) error {
		file.Users = slices.DeleteFunc(file.Users, func(u users.User) bool { return strings.EqualFold(u.Name, c.Name) })
		return nil
	})
}

type userListCommand struct {
	File string `arg:"" help:"The users file."`
}

func (c *userListCommand) Run(env *environment) error {
	file, err := users.Read(c.File)
	if err != nil {
		return err
	}
	for _, u := range file.Users {
		access := strings.Join(u.Roles, ", ")
		switch {
		case u.Bindings:
			access = "(administrator, with bindings)"
		case u.Admin:
			access = "(administrator)"
		case access == "":
			access = "(no role)"
		}
		fmt.Fprintln(env.stdout, render.Lines(u.Name+": "+access))
	}
	return nil
}

// askPassword returns the hash of a new password.
func askPassword(env *environment) (string, error) {
	terminal, ok := env.stdin.(*os.File)
	if !ok || !isTerminal(terminal) {
		line, err := bufio.NewReader(env.stdin).ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		return users.Hash(strings.TrimRight(line, "\r\n"))
	}
	// In raw mode Ctrl-C comes as input, so the terminal is always put back as it was.
	before, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(terminal.Fd()), before) }()
	prompt := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{terminal, env.stderr}, "")
	var typed [2]string
	for i, question := range []string{"Password: ", "Again: "} {
		if typed[i], err = prompt.ReadPassword(question); err != nil {
			return "", errors.New("no password was typed")
		}
	}
	if typed[0] != typed[1] {
		return "", errors.New("the two passwords differ")
	}
	return users.Hash(typed[0])
}
