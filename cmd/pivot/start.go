package main

import (
	"github.com/pivotkit/pivotkit/internal/engine/funcs"
	"github.com/pivotkit/pivotkit/mdxparse"
)

// startQuickly is for a process that may answer one query and end, where starting is most of the time.
func startQuickly() {
	go func() { // the grammar and the functions are built while the file opens
		_, _ = mdxparse.Parse("SELECT FROM Cube")
		funcs.Standard()
	}()
}
