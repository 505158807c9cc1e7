package server_test

import (
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/server"
)

func TestAShortDefinitionOfAHugeSetCountsInFull(t *testing.T) {
	_, r := twoUsers(t, server.Options{Memory: 1 << 30, MaxRequest: 4096})
	session := r.beginSessionAs("ann")
	if text := r.postAs("ann", session, "CREATE SET Sales.Mine AS [Customer].Members "+
		"* Head([Time].[Calendar].Members, 10)"); !strings.Contains(text, "limit of 4096 bytes") {
		t.Errorf("a large set gives %s", text)
	}
	if text := r.postAs("ann", session, "CREATE SET Sales.Mine AS Head([Customer].Members, 10)"); strings.Contains(text, "Fault") {
		t.Errorf("a small one of that name then gives %s", text)
	}
}
