package pretty

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

var update = flag.Bool("update", false, "rewrite the expected layout")

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func comments(text string) (found []string) {
	for t := range lex.Tokens(text) {
		if t.Kind == lex.Comment {
			found = append(found, strings.TrimSpace(t.Text))
		}
	}
	return found
}

// check formats text, which must keep its comments and then stay as it is.
func check(t *testing.T, text string) string {
	t.Helper()
	got, err := Format(text, DefaultWidth)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	if diff := cmp.Diff(comments(text), comments(got)); diff != "" {
		t.Errorf("the comments of %q changed:\n%s", text, diff)
	}
	if again, _ := Format(got, DefaultWidth); again != got {
		t.Errorf("a second pass changes\n%q\nto\n%q", got, again)
	}
	return got
}

func TestLayout(t *testing.T) {
	text := read(t, "testdata/layout.mdx")
	got := check(t, text)
	if *update {
		if err := os.WriteFile("testdata/layout.golden", []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(read(t, "testdata/layout.golden"), got); diff != "" {
		t.Error(diff)
	}
	if windows := check(t, strings.ReplaceAll(text, "\n", "\r\n")); windows != strings.ReplaceAll(got, "\n", "\r\n") {
		t.Errorf("CRLF is not kept: %q", windows)
	}
}

func TestCommentBetweenAnyTwoTokens(t *testing.T) {
	text := ""
	for piece := range strings.SplitAfterSeq(read(t, "testdata/layout.mdx"), ";") {
		text += piece
		if _, err := mdxparse.ParseScript(text); err != nil {
			continue // the statement goes on
		}
		for token := range lex.Tokens(text) {
			commented := text[:token.Start] + " -- note\n" + text[token.Start:]
			if _, err := mdxparse.ParseScript(commented); err == nil {
				check(t, commented)
			}
		}
		text = ""
	}
	if text != "" {
		t.Errorf("not tried: %s", text)
	}
}

func TestSyntaxErrorIsReported(t *testing.T) {
	if _, err := Format("SELECT {a ON 0 FROM c", DefaultWidth); !errors.Is(err, olap.ErrSyntax) {
		t.Errorf("got %v, want a syntax error", err)
	}
}

func TestSharedQueries(t *testing.T) {
	shared := os.Getenv("PIVOT_TEST_SHARED")
	if shared == "" {
		t.Skip("set PIVOT_TEST_SHARED to the shared folder to format its queries")
	}
	files, _ := filepath.Glob(filepath.Join(shared, "conformance", "cases", "*.mdx"))
	for _, file := range files {
		for _, c := range strings.Split(read(t, file), "-- case:")[1:] {
			if _, err := mdxparse.Parse("--" + c); err == nil {
				check(t, "--"+c)
			}
		}
	}
}

func FuzzFormat(f *testing.F) {
	for statement := range strings.SplitSeq(read(f, "testdata/layout.mdx"), ";") {
		f.Add(statement)
	}
	f.Add("")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := Format(text, 40); err == nil && !cmp.Equal(comments(text), comments(got)) {
			t.Errorf("%q lost a comment: %q", text, got)
		}
	})
}
