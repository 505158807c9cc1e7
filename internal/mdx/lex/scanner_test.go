package lex_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

func scannerOf(r io.Reader) *lex.Scanner { return lex.NewScanner(r, 0) }

func scanAll(s *lex.Scanner) (found []string) {
	for s.Scan() {
		found = append(found, s.Start().String()+" "+s.Text())
	}
	return found
}

const stream = `-- first; really
SELECT [a;b] /* ; */ ON 0 FROM c WHERE ";" ;; SCOPE(a); SCOPE(b); THIS = 1; END SCOPE; END SCOPE;
INSERT INTO c (a) SELECT a // 2, $$;$$ FROM t; REFRESH CUBE c
go
SELECT FROM
GO
; DROP SET s -- no semicolon`

func TestScanner(t *testing.T) {
	want := []string{
		`2:1 SELECT [a;b] /* ; */ ON 0 FROM c WHERE ";"`, "2:47 SCOPE(a); SCOPE(b); THIS = 1; END SCOPE; END SCOPE",
		"3:1 INSERT INTO c (a) SELECT a // 2, $$;$$ FROM t", "3:48 REFRESH CUBE c", "5:1 SELECT FROM\nGO", "7:3 DROP SET s",
	}
	if diff := cmp.Diff(want, scanAll(scannerOf(strings.NewReader(stream)))); diff != "" {
		t.Error(diff)
	}
	if script, err := mdxparse.ParseScript(stream); err != nil || len(script) != len(want) {
		t.Errorf("ParseScript finds %d statements, %v", len(script), err)
	}
}

func TestScannerDoesNotReadPastTheSemicolon(t *testing.T) {
	broken := errors.New("read too far")
	for _, text := range []string{"SELECT FROM c", "INSERT INTO c (a) SELECT 1"} {
		s := scannerOf(io.MultiReader(strings.NewReader(text+";"), iotest.ErrReader(broken)))
		if !s.Scan() || s.Text() != text || s.Err() != nil {
			t.Errorf("got %q, %v", s.Text(), s.Err())
		}
		if s.Scan() || !errors.Is(s.Err(), broken) {
			t.Errorf("the reader's error became %v", s.Err())
		}
	}
}

func TestScannerLimit(t *testing.T) {
	s := lex.NewScanner(strings.NewReader(strings.Repeat("CALCULATE;", 10_000)), 100)
	if n := len(scanAll(s)); n != 10_000 || s.Err() != nil {
		t.Errorf("got %d short statements, %v", n, s.Err())
	}
	s = lex.NewScanner(strings.NewReader("SELECT ["+strings.Repeat(";", 1<<20)), 100)
	if s.Scan() || !errors.Is(s.Err(), olap.ErrLimit) {
		t.Errorf("got %v, want the limit", s.Err())
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(stream)
	f.Add("WITH MEMBER m AS ';' + ';'; /* ;")
	f.Fuzz(func(t *testing.T, text string) {
		whole := scanAll(scannerOf(iotest.DataErrReader(strings.NewReader(text))))
		if diff := cmp.Diff(whole, scanAll(scannerOf(iotest.OneByteReader(strings.NewReader(text))))); diff != "" {
			t.Errorf("%q depends on how it arrives:\n%s", text, diff)
		}
	})
}
