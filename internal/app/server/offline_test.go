package server_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/app/server/users"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

const staffCube = `name: Staff
cubes:
  - name: Pay
    from: pay
    dimensions:
      - name: Staff
        from: staff
        key: id
        attributes: [{name: Desk}]
        hierarchies: [{name: Org, levels: [{name: Org, column: id, label: name, parent: boss}]}]
    measures: [{name: Pay, sum: pay}]
roles:
  - {name: Mid, cubes: [{cube: Pay, dimensions: [{dimension: Staff, hierarchy: Org, members: [{allow: "[Staff].[Org].[Chief].[Mid]"}]}]}]}
`

// serveStaff returns the connection string of a user, by "ws" or "xmla". Ann and Bob have the role Mid.
func serveStaff(t *testing.T) func(protocol, user string) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"staff.yaml": staffCube, "staff.csv": "id,name,boss,desk\n1,Chief,,A\n2,Mid,1,B\n3,Low,2,C\n", "pay.csv": "id,pay\n1,1\n2,2\n3,4\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	def, err := localcube.ReadDefinition(filepath.Join(dir, "staff.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "staff.cub")
	if _, err := localcube.Build(t.Context(), def, path, localcube.BuildOptions{}); err != nil {
		t.Fatal(err)
	}
	mid := []string{"Mid"}
	d, _ := directory(t, users.User{Name: "root", Admin: true}, users.User{Name: "ann", Roles: mid}, users.User{Name: "bob", Roles: mid})
	r := serveFile(t, server.Options{Users: d}, path)
	return func(protocol, user string) string {
		url := map[string]string{"ws": "ws://HOST/sync", "xmla": "http://HOST/xmla"}[protocol]
		return strings.Replace(url, "HOST", r.address, 1) + ";User ID=" + user + ";Password=" + password
	}
}

func saveFrom(t *testing.T, connection string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.cub")
	if _, err := connect(t, connection).Save(t.Context(), path, provider.SaveOptions{}); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSavingThroughXMLAKeepsAnAncestorThatIsOnlyAPath(t *testing.T) {
	saved := connect(t, saveFrom(t, serveStaff(t)("xmla", "ann")))
	const mdx = "SELECT {Staff.Org.Chief, Staff.Org.Chief.Mid, Staff.Org.Chief.Mid.Low} ON 0 FROM Pay"
	if got := cells(ask(t, saved, mdx)); got != "Chief Mid Low 6 6 4" {
		t.Errorf("got %q", got)
	}
}

func TestAnOfflineFileIsOfWhatItsUserSees(t *testing.T) {
	as := serveStaff(t)
	for _, savedBy := range []string{"ws", "xmla"} {
		anns := saveFrom(t, as(savedBy, "ann"))
		roots := saveFrom(t, as(savedBy, "root"))
		shared := saveFrom(t, as(savedBy, "ann")+";Roles=Mid")
		for _, protocol := range []string{"ws", "xmla"} {
			for _, c := range []struct {
				name, connection, file string
				want                   error
			}{
				{"her own", as(protocol, "ann"), anns, nil},
				{"his own", as(protocol, "root"), roots, nil},
				{"one of the same Roles", as(protocol, "bob") + ";Roles=Mid", shared, nil},
				{"one with fewer facts", as(protocol, "root"), anns, olap.ErrBadRequest},
				{"one of named Roles", as(protocol, "root"), shared, olap.ErrBadRequest},
				{"one with more facts", as(protocol, "ann"), roots, olap.ErrBadRequest},
			} {
				conn, err := provider.Open(t.Context(), c.connection+";Offline File="+c.file)
				if err == nil {
					conn.Close()
				}
				if !errors.Is(err, c.want) {
					t.Errorf("%s, saved by %s and used by %s: got %v, want %v", c.name, savedBy, protocol, err, c.want)
				}
			}
		}
	}
}
