package main

import (
	"go/parser"
	"go/token"
	"testing"
)

func TestHiddenStatements(t *testing.T) {
	for body, want := range map[string]int{
		"if v, err := f(); err != nil {}":      0,
		"if s.n += 2; s.n > most {}":           0,
		"if a, b := x, y; a > b {}":            0,
		"switch n := f(); { case n > 0: }":     0,
		"for i := 0; i < n; i++ {}":            0,
		"a, b = b, a":                          0,
		"a, b := f()":                          0,
		"a, b := f(), g()":                     1,
		"select { default: s.a, n = 1, 2 }":    1,
		"if f(); x > 0 {}":                     1,
		"if s.n++; s.full {}":                  1,
		"if a, b := x, y; a > 0 {}":            1,
		"if x {} else if y = 1; z {} else {}":  1,
		"switch n := f(); x { case 1: g(n) }":  1,
		"switch n := f(); x.(type) { case T:}": 1,
		"defer func() { f(); g(); h() }()":     2,
	} {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, "", "package p\nfunc _() {\n"+body+"\n}", 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := hiddenStatements(positions, file); len(got) != want {
			t.Errorf("%s hides %d statements, want %d", body, len(got), want)
		}
	}
}
