package run_test

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	query  = "SELECT FROM Sales"
	system = "SELECT CUBE_NAME FROM $SYSTEM.MDSCHEMA_CUBES"
)

// examples has a statement of each type, in an order in which they can run.
var examples = []struct {
	class run.Class
	text  string
}{
	{run.Reads, query},
	{run.Reads, "DRILLTHROUGH MAXROWS 1 " + query},
	{run.Reads, "EXPLAIN " + query},
	{run.ReadsSchema, system},
	{run.Refreshes, "REFRESH CUBE Sales"},
	{run.Defines, "CREATE MEMBER Sales.Measures.One AS 1"},
	{run.Defines, "CREATE SUBCUBE Sales AS " + query},
	{run.Defines, "DROP MEMBER Sales.Measures.One"},
	{run.WritesFiles, "CREATE CUBE C (DIMENSION D, LEVEL L, MEASURE M FUNCTION SUM)"},
	{run.WritesFiles, "INSERT INTO C (D.L, Measures.M) SELECT l, m FROM t"},
	{run.WritesFiles, "CREATE GLOBAL CUBE C STORAGE 'c.cub' FROM Sales (MEASURE Sales.Units, DIMENSION Sales.Time)"},
	{run.Script, "CALCULATE"},
	{run.Script, "SCOPE(Measures.Units); THIS = 1; END SCOPE"},
	{run.Script, "THIS = 1"},
	{run.Script, "IF 1 THEN THIS = 1 END IF"},
	{run.Script, "FREEZE"},
}

func parse(t *testing.T, text string) *run.Statement {
	t.Helper()
	s, err := run.Parse(t.Context(), mdxparse.Limits{}, text)
	if err != nil {
		t.Fatal(err)
	}
	return &s
}

func evaluator(source olap.Source) *run.Evaluator {
	return &run.Evaluator{Session: engine.NewSession(engine.Options{}), Source: source}
}

// statementTypes reads from the source of package syntax which of its types are statements.
func statementTypes(t *testing.T) (names []string) {
	t.Helper()
	paths, err := filepath.Glob("../../mdx/syntax/*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if method, ok := decl.(*ast.FuncDecl); ok && method.Name.Name == "statement" && method.Type.Params.NumFields() == 0 {
				names = append(names, "*syntax."+method.Recv.List[0].Type.(*ast.StarExpr).X.(*ast.Ident).Name)
			}
		}
	}
	return names
}

func TestEveryStatementHasAClass(t *testing.T) {
	var covered []string
	for _, example := range examples {
		s := parse(t, example.text)
		if s.Mistake() != nil || s.Class() != example.class || s.Class() == run.Unparsed {
			t.Fatalf("%s: class %d and mistake %v, want class %d", example.text, s.Class(), s.Mistake(), example.class)
		}
		if printed := parse(t, syntax.Print(s.Tree())); printed.Class() != s.Class() {
			t.Errorf("%s is printed as %q", example.text, printed.Text)
		}
		covered = append(covered, fmt.Sprintf("%T", s.Tree()))
	}
	types := statementTypes(t)
	for _, name := range types {
		if !slices.Contains(covered, name) {
			t.Errorf("%s needs a case in kindOf, and an example here", name)
		}
	}
	if len(types) != len(covered) {
		t.Errorf("package syntax has the statements %v, and the examples are %v", types, covered)
	}
}

func TestDoors(t *testing.T) {
	for door, permitted := range map[run.Door][]run.Class{
		run.Embedded:   {run.Reads, run.ReadsSchema, run.Refreshes, run.Defines, run.Script, run.WritesData, run.WritesFiles},
		run.Borrowed:   {run.Reads, run.ReadsSchema, run.Refreshes, run.Defines, run.Script},
		run.XMLAServer: {run.Reads, run.ReadsSchema, run.Refreshes, run.Defines, run.Script},
		run.Page:       {run.Reads, run.ReadsSchema},
		run.SyncServer: {run.Reads},
		0:              nil,
	} {
		var written []string
		runner := run.Runner{Door: door, Backend: evaluator(olaptest.NewSource(olaptest.Random(1))), Files: recordingFiles(&written)}
		for _, example := range examples {
			var want error
			if !slices.Contains(permitted, example.class) {
				want = olap.ErrDenied
			} else if example.class == run.Script {
				want = olap.ErrUnsupported
			}
			if _, err := runner.Run(t.Context(), parse(t, example.text)); !errors.Is(err, want) {
				t.Errorf("door %d, %s: got %v, want %v", door, example.text, err, want)
			}
		}
		if _, err := runner.Run(t.Context(), parse(t, "SELECT FRO")); !errors.Is(err, olap.ErrSyntax) {
			t.Errorf("door %d, a mistake: got %v", door, err)
		}
		if err := door.Require(run.WritesData); (err == nil) != slices.Contains(permitted, run.WritesData) {
			t.Errorf("door %d, writing data: got %v", door, err)
		}
		var want []string
		if door == run.Embedded {
			want = []string{"rebuild", "build", "save"}
		}
		if !slices.Equal(written, want) {
			t.Errorf("door %d wrote %v, want %v", door, written, want)
		}
	}
}

func recordingFiles(written *[]string) *run.Files {
	note := func(what string) error {
		*written = append(*written, what)
		return nil
	}
	return &run.Files{
		Path: "c.cub", Rows: "rows",
		Rebuild: func(context.Context) error { return note("rebuild") },
		Build:   func(context.Context, *syntax.CreateCube, *syntax.InsertInto) error { return note("build") },
		Save: func(context.Context, run.Backend, *syntax.CreateGlobalCube) ([]string, error) {
			return nil, note("save")
		},
	}
}

func TestAStatementStartsAgainWhenItsVersionIsGone(t *testing.T) {
	for name, c := range map[string]struct {
		losses, attempts int
		isolated, pinned bool
		failure          string
	}{
		"twice":    {losses: 2, attempts: 3},
		"always":   {losses: 100, attempts: 8, failure: "each of 8 attempts"},
		"isolated": {losses: 1, attempts: 1, isolated: true, failure: "run REFRESH CUBE"},
		"pinned":   {losses: 1, attempts: 1, pinned: true, failure: "version is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			source := olaptest.NewSource(olaptest.Random(1))
			attempts := 0
			source.Before = func(_ context.Context, batch olap.Batch) error {
				if len(batch.Slices) == 0 {
					return nil
				}
				attempts++
				if attempts > c.losses {
					return nil
				}
				source.Set(olaptest.Random(uint64(1 + attempts)))
				return olap.ErrVersionGone
			}
			backend := evaluator(source)
			backend.Isolated = c.isolated
			var open int64
			if c.pinned {
				backend = run.At(olaptest.Pin(t, source), backend.Session)
				open = 1
			}
			runner := run.Runner{Door: run.Borrowed, Backend: backend}
			result, err := runner.Run(t.Context(), parse(t, query))
			if attempts != c.attempts || source.Open.Load() != open {
				t.Errorf("%d attempts left %d snapshots open, want %d and %d", attempts, source.Open.Load(), c.attempts, open)
			}
			if c.failure != "" {
				if !errors.Is(err, olap.ErrVersionGone) || !strings.Contains(err.Error(), c.failure) {
					t.Errorf("got %v, want %q", err, c.failure)
				}
				return
			}
			if err != nil || result.Version != source.Current().Version.ID {
				t.Errorf("got %+v and %v, want the version %s", result, err, source.Current().Version.ID)
			}
		})
	}
}

func TestRestartsDoNotMultiply(t *testing.T) {
	attempts := 0
	_, err := run.Restarting(func() (int, error) {
		return run.Restarting(func() (int, error) {
			attempts++
			return 0, olap.ErrVersionGone
		})
	})
	if attempts != 8 || !errors.Is(err, olap.ErrVersionGone) {
		t.Errorf("%d attempts, then %v", attempts, err)
	}
}

// changing is a backend whose data changes while its cubes are first listed.
type changing struct {
	run.Backend
	listed int
}

func (c *changing) Cubes(ctx context.Context) ([]*olap.CubeInfo, error) {
	c.listed++
	return c.Backend.Cubes(ctx)
}

func (c *changing) Status(context.Context) (discover.Status, error) {
	if c.listed == 0 {
		return discover.Status{Database: "Random", Version: "old"}, nil
	}
	return discover.Status{Database: "Random", Version: "new"}, nil
}

func TestARowsetIsOfOneVersion(t *testing.T) {
	backend := &changing{Backend: evaluator(olaptest.NewSource(olaptest.Random(1)))}
	runner := run.Runner{Door: run.Borrowed, Backend: backend}
	result, err := runner.Run(t.Context(), parse(t, system))
	if err != nil || result.Version != "new" || backend.listed != 2 {
		t.Errorf("got %+v and %v after %d listings", result, err, backend.listed)
	}
}

func TestARefusedDefinitionChangesNothing(t *testing.T) {
	backend := evaluator(olaptest.NewSource(olaptest.Random(1)))
	var members int
	backend.Admit = func(more int) error {
		members = more
		return olap.ErrBusy
	}
	runner := run.Runner{Door: run.XMLAServer, Backend: backend}
	_, err := runner.Run(t.Context(), parse(t, "CREATE SET Sales.Two AS {Measures.Units, Measures.Amount}"))
	if !errors.Is(err, olap.ErrBusy) || members != 2 || backend.Session.Stateful() {
		t.Errorf("got %v for %d members; the session has changed: %v", err, members, backend.Session.Stateful())
	}
}
