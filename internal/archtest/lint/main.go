// Lint holds the Go files under the current folder to one statement a line, a
// rule that golangci-lint does not have. It prints each breach, and then fails.
//
//	go run ./internal/archtest/lint
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
)

func main() {
	found := false
	positions := token.NewFileSet()
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(positions, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil || ast.IsGenerated(file) {
			return err
		}
		for _, statement := range hiddenStatements(positions, file) {
			found = true
			fmt.Printf("%s: give this statement a line of its own\n", positions.Position(statement.Pos()))
		}
		return nil
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	if err != nil || found {
		os.Exit(1)
	}
}
