package server_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/server"
)

var caseHeader = regexp.MustCompile(`(?m)^-- case: *(.+)$`)

// TestCorpusRoundTrips runs each recorded case from an empty cache, and again on
// a connection that has run all the earlier ones.
func TestCorpusRoundTrips(t *testing.T) {
	shared := os.Getenv("PIVOT_TEST_SHARED")
	cube := os.Getenv("FOODMART")
	if shared == "" || cube == "" {
		t.Skip("set PIVOT_TEST_SHARED, and FOODMART to the cube file built from it")
	}
	r := serveFile(t, server.Options{}, cube)
	warm := connect(t, r.address)
	files, _ := filepath.Glob(filepath.Join(shared, "conformance", "cases", "*.mdx"))
	spread := map[int]int{}
	cases := 0
	quick := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		headers := caseHeader.FindAllStringSubmatch(string(text), -1)
		for i, mdx := range caseHeader.Split(string(text), -1)[1:] {
			name := filepath.Base(file) + " " + headers[i][1]
			if strings.HasSuffix(name, " error") {
				continue
			}
			session := connect(t, r.address)
			first, err := session.Query(t.Context(), mdx)
			if err != nil {
				t.Errorf("%s: %v", name, err)
				continue
			}
			trips := first.Stats.RoundTrips
			spread[trips]++
			cases++
			if trips <= 3 {
				quick++
			} else {
				t.Logf("%s: %d round trips", name, trips)
			}
			if again := ask(t, session, mdx); again.Stats.RoundTrips != 0 || cells(again) != cells(first) {
				t.Errorf("%s: a repeat takes %d round trips, or differs", name, again.Stats.RoundTrips)
			}
			if got := cells(ask(t, warm, mdx)); got != cells(first) {
				t.Errorf("%s: a warm cache gives %.200s, and an empty one %.200s", name, got, cells(first))
			}
			session.Close()
		}
	}
	t.Logf("of %d cases, by round trips: %v", cases, spread)
	if cases == 0 || 100*quick < 95*cases {
		t.Errorf("only %d of %d cases take at most 3 round trips", quick, cases)
	}
}
