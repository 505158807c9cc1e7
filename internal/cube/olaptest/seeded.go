package olaptest

import (
	"flag"
	"log"
	"testing"
)

// RunSeeded is the TestMain of a package that has property tests in rapid. They
// try the same cases on each run, or new ones with -rapid.seed 0.
func RunSeeded(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
