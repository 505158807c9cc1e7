package roles_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// firm is a copy of testdata/firm, built and served.
type firm struct {
	dir, path, address string
	warnings           string
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFirm gives the definition more roles, and replaces pairs of texts in it.
func newFirm(t *testing.T, roles string, replacements ...string) *firm {
	t.Helper()
	f := copyFirm(t)
	f.path = filepath.Join(f.dir, "firm.cub")
	f.rewrite(t, "firm.yaml", func(text string) string { return strings.NewReplacer(replacements...).Replace(text) + roles + "\n" })
	succeeds(t, f.build(t, "firm.yaml"))
	f.serve(t)
	return f
}

// firmOfFormat1 has the file that the last release of that format built.
func firmOfFormat1(t *testing.T) *firm {
	f := copyFirm(t)
	f.path = filepath.Join(f.dir, "firm1.cub")
	f.serve(t)
	return f
}

func copyFirm(t *testing.T) *firm {
	f := &firm{dir: t.TempDir()}
	succeeds(t, os.CopyFS(f.dir, os.DirFS("testdata/firm")))
	return f
}

func (f *firm) rewrite(t *testing.T, name string, change func(string) string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(f.dir, name))
	if !errors.Is(err, os.ErrNotExist) {
		succeeds(t, err)
	}
	succeeds(t, os.WriteFile(filepath.Join(f.dir, name), []byte(change(string(text))), 0o600))
}

func (f *firm) build(t *testing.T, definition string) error {
	def, err := localcube.ReadDefinition(filepath.Join(f.dir, definition))
	if err != nil {
		return err
	}
	report, err := localcube.Build(t.Context(), def, f.path, localcube.BuildOptions{NoAggregations: true})
	if err == nil {
		f.warnings = strings.Join(report.Warnings, "\n")
	}
	return err
}

func (f *firm) serve(t *testing.T) {
	file, err := localcube.Open(f.path, localcube.OpenOptions{})
	succeeds(t, err)
	s, err := server.New(t.Context(), []server.Database{{Path: f.path, Source: file}}, server.Options{})
	succeeds(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	succeeds(t, err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- s.Serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		succeeds(t, errors.Join(<-served, file.Close()))
	})
	f.address = listener.Addr().String()
}

func (f *firm) ws() string   { return "ws://" + f.address + "/sync" }
func (f *firm) xmla() string { return "http://" + f.address + "/xmla" }

// user is a connection that a test asks.
type user struct {
	*testing.T
	conn *provider.Conn
}

func connect(t *testing.T, door, roles string) user {
	t.Helper()
	conn, err := provider.Open(t.Context(), "Data Source="+door+";Roles="+roles)
	succeeds(t, err)
	t.Cleanup(func() { succeeds(t, conn.Close()) })
	return user{t, conn}
}

// throughEachDoor tries some roles on the file, over both protocols, and in a copy of a cube that is saved under them.
func (f *firm) throughEachDoor(t *testing.T, roles, saved string, try func(user)) {
	t.Helper()
	for name, door := range map[string]string{"file": f.path, "ws": f.ws(), "on the server": f.ws() +
		";Execution Location=Server", "xmla": f.xmla()} {
		t.Run(roles+" "+name, func(t *testing.T) { try(connect(t, door, roles)) })
	}
	if saved != "" {
		t.Run(roles+" saved", func(t *testing.T) { try(connect(t, connect(t, f.ws(), roles).save(saved), "")) })
	}
}

func (u user) save(cube string) (path string) {
	u.Helper()
	path = filepath.Join(u.TempDir(), "saved.cub")
	_, err := u.conn.Save(u.Context(), path, provider.SaveOptions{Cube: cube})
	succeeds(u.T, err)
	return path
}

func (u user) ask(mdx string) *provider.Cellset {
	u.Helper()
	result, err := u.conn.Query(u.Context(), mdx)
	if err != nil {
		u.Fatalf("%s: %v", mdx, err)
	}
	return result
}

// sees compares the cells of a query on one axis, each after its member's name.
// A cell that fails for what a role hides is "hidden".
func (u user) sees(mdx, want string) {
	u.Helper()
	result := u.ask(mdx)
	var cells []string
	for i, tuple := range result.Axes[0].Tuples {
		cell := result.At(i)
		text := cell.Value.String()
		switch {
		case cell.Err != nil && strings.Contains(cell.Err.Message, "the role hides"):
			text = "hidden"
		case cell.Err != nil:
			text = cell.Err.Message
		}
		cells = append(cells, tuple[0].Name+"="+text)
	}
	if got := strings.Join(cells, " "); got != want {
		u.Errorf("%s\n got %s\nwant %s", mdx, got, want)
	}
}

// lacks checks that each of some queries names something that does not exist.
func (u user) lacks(queries ...string) {
	u.Helper()
	for _, mdx := range queries {
		if _, err := u.conn.Query(u.Context(), mdx); !errors.Is(err, olap.ErrUnknownName) {
			u.Errorf("%s gives %v; want an unknown name", mdx, err)
		}
	}
}

// table returns all that a drill-through or a rowset has.
func (u user) table(mdx string) string {
	u.Helper()
	table := u.ask(mdx).Table
	return fmt.Sprint(table.Columns, table.Rows)
}

func (u user) neverSees(text string, secrets ...string) {
	u.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			u.Errorf("%s shows in %s", secret, text)
		}
	}
}

// onPay returns the YAML for a role with some rules for the dimensions of the cube Pay.
func onPay(role, dimensions string) string {
	return fmt.Sprintf("  - {name: %s, cubes: [{cube: Pay, dimensions: [%s]}]}\n", role, dimensions)
}
