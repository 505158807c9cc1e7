package client

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// towns is another maker's server with one hierarchy. Its members' names say how often it has listed them.
type towns struct {
	maker        string
	schema, data atomic.Int64 // its timestamps
	listings     atomic.Int64
}

func (s *towns) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	rows := fmt.Sprintf("<row><ProviderName>%s</ProviderName><CATALOG_NAME>D</CATALOG_NAME><CUBE_NAME>C</CUBE_NAME>"+
		"<LAST_SCHEMA_UPDATE>%d</LAST_SCHEMA_UPDATE><LAST_DATA_UPDATE>%d</LAST_DATA_UPDATE>"+
		"<DIMENSION_UNIQUE_NAME>[Town]</DIMENSION_UNIQUE_NAME><HIERARCHY_UNIQUE_NAME>[Town]</HIERARCHY_UNIQUE_NAME></row>",
		s.maker, s.schema.Load(), s.data.Load())
	if bytes.Contains(body, []byte("MDSCHEMA_MEMBERS")) && bytes.Contains(body, []byte("[Town]")) {
		rows = ""
		listing := s.listings.Add(1)
		for i := range 100 {
			rows += fmt.Sprintf(
				"<row><MEMBER_UNIQUE_NAME>[%d]</MEMBER_UNIQUE_NAME><MEMBER_NAME>Tromsø %[1]d of list %d</MEMBER_NAME></row>",
				i, listing)
		}
	}
	sends(rooted(soap.RowsetSpace, rows))(w, r)
}

func TestOtherMakersMembersLastUntilTheyMayHaveChanged(t *testing.T) {
	wait := func(*towns, *Client) { time.Sleep(2 * time.Millisecond) }
	for name, c := range map[string]struct {
		maker  string
		expiry time.Duration
		change func(*towns, *Client)
		want   string
	}{
		"nothing changes":    {"Microsoft", 0, func(*towns, *Client) {}, "Tromsø 71 of list 1"},
		"new data":           {"Microsoft", time.Hour, func(s *towns, _ *Client) { s.data.Add(1) }, "Tromsø 71 of list 2"},
		"the time of a call": {"Mondrian", time.Hour, func(s *towns, _ *Client) { s.data.Add(1) }, "Tromsø 71 of list 1"},
		"a schema reloaded":  {"Mondrian", time.Hour, func(s *towns, _ *Client) { s.schema.Add(1) }, "Tromsø 71 of list 2"},
		"a refresh":          {"Mondrian", time.Hour, func(_ *towns, c *Client) { c.ClearCache() }, "Tromsø 71 of list 2"},
		"expired":            {"Mondrian", time.Millisecond, wait, "Tromsø 71 of list 2"},
	} {
		server := &towns{maker: c.maker}
		listener := httptest.NewServer(server)
		t.Cleanup(listener.Close)
		client := connect(t, listener.URL, Options{Expiry: c.expiry})
		one := func(q olap.MemberQuery, want string) {
			members, err := client.Members(t.Context(), q)
			if err != nil || len(members) != 1 || members[0].Name != want {
				t.Errorf("%s: %v, %v; want %s", name, members, err, want)
			}
		}
		one(olap.MemberQuery{Of: "[Town]", Offset: 40, Limit: 1}, "Tromsø 40 of list 1")
		c.change(server, client)
		one(olap.MemberQuery{Of: "[Town]", Search: "TROMSO 7", Offset: 2, Limit: 1}, c.want)
	}
}
