package xmlatest

import (
	"net/http"
	"testing"

	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
)

// XMLA needs no connection of its own, so not even a wrapper with no Unwrap stops it.
func TestBehindMiddlewareThatHidesTheConnection(t *testing.T) {
	handler := handlerFor(t, buildShop(t), xmlaserver.Options{})
	p := &peer{t: t, url: listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(struct{ http.ResponseWriter }{w}, r)
	}))}
	if got := p.column(p.discover("MDSCHEMA_SETS"), "SET_NAME"); got != "Best Items" {
		t.Errorf("the sets are %q", got)
	}
}
