package resolve_test

import (
	"encoding/json"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
)

// If these forms changed, every released cube file would be processed again.
func TestHashedFormsAreThoseOfReleasedFiles(t *testing.T) {
	fine := &resolve.Link{}
	coarse := &resolve.Link{Coarse: true}
	got, err := json.Marshal([]any{
		resolve.Column{Table: 1, Name: "a<b", Type: definition.Date}, resolve.Column{AnyTable: true, Name: "c"},
		fine.StoredGrain(), coarse.StoredGrain(),
	})
	const want = `[{"Table":1,"Name":"a\u003cb","Type":"date"},{"Table":-1,"Name":"c","Type":""},-1,0]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
