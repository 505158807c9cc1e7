package server_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// TestWhatEachDoorRuns sends each class of statement the whole way, so that it fails if an adapter names the wrong door.
func TestWhatEachDoorRuns(t *testing.T) {
	source, db := random("Open")
	r := start(t, server.Options{}, db)
	client := r.dial(pivotsync.Options{})
	version := olaptest.Pin(t, client).Version().ID
	borrowed, err := provider.OpenSource(t.Context(), source, provider.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer borrowed.Close()
	saved := filepath.Join(t.TempDir(), "copy.cub")
	const noFiles = "does not make cube files"
	denied := olap.ErrDenied
	for _, c := range []struct {
		text           string
		borrowed, sync error
		xmla           string // words of the fault
	}{
		{text: "SELECT FROM Sales"},
		{text: "DRILLTHROUGH MAXROWS 1 SELECT FROM Sales"},
		{text: "EXPLAIN SELECT FROM Sales"},
		{"SELECT * FROM $SYSTEM.MDSCHEMA_CUBES", nil, denied, ""},
		{"REFRESH CUBE Sales", nil, denied, ""},
		{"REFRESH CUBE Salse", olap.ErrUnknownName, denied, "there is no cube"},
		{"CREATE MEMBER Sales.Measures.One AS 1", nil, denied, ""},
		{"CREATE SUBCUBE Sales AS SELECT FROM Sales", nil, denied, ""},
		{"DROP SET Sales.None", olap.ErrUnknownName, denied, "has created no set"},
		{"CREATE CUBE C (DIMENSION D, LEVEL L, MEASURE M FUNCTION SUM)", denied, denied, noFiles},
		{"INSERT INTO C (D.L, Measures.M) SELECT l, m FROM t", denied, denied, noFiles},
		{"CREATE GLOBAL CUBE C STORAGE '" + saved + "' FROM Sales (MEASURE Sales.Units, DIMENSION Sales.Time)", denied, denied, noFiles},
		{"THIS = 1", olap.ErrUnsupported, denied, "belongs in a cube"},
		{"UPDATE CUBE Sales SET (Measures.Units) = 1", olap.ErrUnsupported, olap.ErrUnsupported, "not supported"},
		{"SELECT FRO", olap.ErrSyntax, olap.ErrSyntax, "expected"},
	} {
		if _, err := borrowed.Query(t.Context(), c.text); !errors.Is(err, c.borrowed) {
			t.Errorf("a borrowed source, %s: got %v, want %v", c.text, err, c.borrowed)
		}
		if _, err := client.Execute(t.Context(), remote.Statement{Version: version, Text: c.text}); !errors.Is(err, c.sync) {
			t.Errorf("the sync server, %s: got %v, want %v", c.text, err, c.sync)
		}
		const envelope = `<Envelope><Header><BeginSession/></Header><Body><Execute><Command><Statement>%s</Statement></Command>` +
			`</Execute></Body></Envelope>`
		_, reply := r.fetch(http.MethodPost, "/xmla", fmt.Sprintf(envelope, c.text), nil)
		if answered := strings.Contains(reply, "ExecuteResponse"); answered != (c.xmla == "") || !strings.Contains(reply, c.xmla) {
			t.Errorf("the XMLA server, %s: got %.600s, want the fault %q", c.text, reply, c.xmla)
		}
	}
	if _, err := os.Stat(saved); err == nil {
		t.Error("a file was written")
	}
}
