package engine_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/engine/funcs"
)

var update = flag.Bool("update", false, "rewrite docs/reference/functions.md")

func TestExamples(t *testing.T) {
	t.Parallel()
	snap := fixture(t, "shop", "")
	s := engine.NewSession(engine.Options{User: "guest"})
	for _, topic := range funcs.Standard().Topics {
		for _, f := range topic.Funcs {
			if got := readings(t, s, snap, f.Example.MDX); f.Doc == "" || !slices.Contains(got, f.Example.Want) {
				t.Errorf("%s: %s\n got: %q\nwant: %s", f.Signature(), f.Example.MDX, got, f.Example.Want)
			}
		}
	}
}

const referenceHead = `# Functions

<!-- Generated from the declarations: go test ./internal/engine -run Reference -update -->

Every function and operator, with an example that the tests run. Names ignore case, and what is in brackets may be left
out. [MDX](mdx.md) has the rules that they share. In the shell, ` + "`\\help NAME`" + ` shows the same text.

The examples use [a cube](../../internal/engine/testdata/shop/cube.yaml) of five facts, with the measure Price as Revenue /
Units. Its months run from Jan24 to Jun24 and from Jan25 to Mar25, and Oslo in Norway has no facts.

| Time | Geo | Product | Units | Revenue |
|---|---|---|--:|--:|
| Jan24 | France, Lyon | Tea | 10 | 20 |
| Feb24 | France, Paris | Coffee | 25 | 50 |
| Apr24 | Italy, Milan | Coffee | 20 | 40 |
| Jan25 | France, Paris | Tea | 15 | 30 |
| Jan25 | Italy, Rome | Coffee | 30 | 60 |
`

func TestReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	const path = "../../docs/reference/functions.md"
	page := &strings.Builder{}
	escape := strings.NewReplacer("|", `\|`, "*", `\*`)
	code := func(text string) string { return "`" + strings.ReplaceAll(text, "|", `\|`) + "`" }
	page.WriteString(referenceHead)
	for _, topic := range funcs.Standard().Topics {
		fmt.Fprintf(page, "\n## %s\n\n| Form | What it does | Example |\n|---|---|---|\n", topic.Name)
		for _, f := range topic.Funcs {
			fmt.Fprintf(page, "| %s | %s | %s → %s |\n",
				code(f.Signature()), escape.Replace(f.Doc), code(f.Example.MDX), code(f.Example.Want))
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if have, err := os.ReadFile(path); err != nil || string(have) != page.String() {
		t.Errorf("%s is not current (%v); run this test with -update", path, err)
	}
}
