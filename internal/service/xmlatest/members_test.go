package xmlatest

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// inBothForms runs a test against a server that packs its replies, and against one that sends only XML.
func inBothForms(t *testing.T, test func(t *testing.T, wrap func(http.Handler) http.Handler)) {
	t.Run("packed", func(t *testing.T) { test(t, func(h http.Handler) http.Handler { return h }) })
	t.Run("XML", func(t *testing.T) {
		test(t, func(h http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				r.Header.Del("Accept")
				h.ServeHTTP(w, r)
			})
		})
	})
}

// countingLists returns the options of a server that counts the lists of members that it sends.
func countingLists(count *atomic.Int64) xmlaserver.Options {
	return xmlaserver.Options{Observe: func(_ *http.Request, e xmlaserver.Event) {
		if e.Detail == soap.MembersRequest || e.Detail == "MDSCHEMA_MEMBERS" {
			count.Add(1)
		}
	}}
}

// listed writes out the members of a query.
func listed(t *testing.T, conn *provider.Conn, q provider.MemberQuery) []string {
	t.Helper()
	members, err := conn.Members(t.Context(), q)
	if err != nil {
		t.Errorf("%+v: %v", q, err)
	}
	return shown(&olap.Cellset{Slicer: olap.Axis{Tuples: []olap.Tuple{members}}})
}

func TestPagesOfMembersAreTheFilesOwn(t *testing.T) {
	path := buildShop(t)
	local := open(t, path)
	var queries []provider.MemberQuery
	for _, q := range []provider.MemberQuery{
		{Of: "[Date]"}, {Of: "[Date].[Day]"}, {Of: "[Staff]"}, {Of: "[Zone]"}, {Search: "a"}, {Search: "SAN JOSE"},
		{Search: "s", Prefix: true, Of: "[Zone]"}, {Of: "[Product].[Food]", Relatives: olap.Children | olap.Ancestors},
		{Of: "[Geo].[Geo].[City]", Properties: true},
	} {
		for _, page := range [][2]int{{0, 0}, {0, 1}, {1, 2}, {3, 0}, {31, 2}, {30, 70}, {64, 32}, {5000, 1}} {
			q.Offset = page[0]
			q.Limit = page[1]
			queries = append(queries, q)
		}
	}
	inBothForms(t, func(t *testing.T, wrap func(http.Handler) http.Handler) {
		url := listen(t, wrap(handlerFor(t, path, xmlaserver.Options{})))
		for _, config := range []provider.Config{{}, {NoCache: true}, {CacheBytes: 2000}} {
			config.DataSource = url
			remote, err := provider.OpenConfig(t.Context(), config)
			check(t, err)
			for _, q := range queries {
				if got, want := listed(t, remote, q), listed(t, local, q); !slices.Equal(got, want) {
					t.Errorf("%+v\n got %q\nwant %q", q, got, want)
				}
			}
			check(t, remote.Close())
		}
	})
}

func TestPropertiesOfMostOfALargeLevel(t *testing.T) {
	path := buildShop(t)
	rows := []byte("date,store,clerk,family,item,units,amount,buyer\n")
	for i := range 1200 {
		rows = fmt.Appendf(rows, "2024-01-15,1,1,Books,Book %d,1,1.00,1\n", i)
	}
	check(t, os.WriteFile(filepath.Join(filepath.Dir(path), "sales.csv"), rows, 0o600))
	_, err := localcube.Refresh(t.Context(), path, localcube.ProcessOptions{})
	check(t, err)
	inBothForms(t, func(t *testing.T, wrap func(http.Handler) http.Handler) {
		remote := open(t, listen(t, wrap(handlerFor(t, path, xmlaserver.Options{}))))
		for _, limit := range []int{550, 1100} {
			q := provider.MemberQuery{Of: "[Product].[Item]", Offset: 7, Limit: limit, Properties: true}
			if got, want := listed(t, remote, q), listed(t, open(t, path), q); len(got) != limit || !slices.Equal(got, want) {
				t.Errorf("%d members differ from the file's %d", len(got), len(want))
			}
		}
	})
}

func TestAWrongNameOfMembersFailsAsOnAFile(t *testing.T) {
	path := buildShop(t)
	q := provider.MemberQuery{Of: "[Product].[Fod]", Limit: 1}
	_, want := open(t, path).Members(t.Context(), q)
	_, got := open(t, listen(t, handlerFor(t, path, xmlaserver.Options{}))).Members(t.Context(), q)
	if !errors.Is(got, olap.ErrUnknownName) || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestALevelIsFetchedOnceForEachVersionAndSession(t *testing.T) {
	inBothForms(t, func(t *testing.T, wrap func(http.Handler) http.Handler) {
		path := buildShop(t)
		var lists atomic.Int64
		url := listen(t, wrap(handlerFor(t, path, countingLists(&lists))))
		conn, err := provider.OpenConfig(t.Context(), provider.Config{DataSource: url, SyncPeriod: provider.NoSync})
		check(t, err)
		defer conn.Close()
		pages := func(want string, fetches int64) {
			t.Helper()
			names := make([]string, 5)
			var calls sync.WaitGroup
			for i := range names {
				calls.Go(func() {
					page, err := conn.Members(t.Context(), provider.MemberQuery{Of: "[Product].[Family]", Offset: i, Limit: 1})
					if err != nil {
						t.Error(err)
					}
					for _, m := range page {
						names[i] = m.Name
						m.Name = "changed by its caller"
					}
				})
			}
			calls.Wait()
			if got := strings.TrimSpace(strings.Join(names, " ")); got != want || lists.Load() != fetches {
				t.Errorf("got %s after %d fetches, want %s after %d", got, lists.Load(), want, fetches)
			}
		}
		pages("Drink Food", 1)
		pages("Drink Food", 1)

		rows := "date,store,clerk,family,item,units,amount,buyer\n2024-01-15,1,1,Books,Atlas,1,1.00,1\n"
		check(t, os.WriteFile(filepath.Join(filepath.Dir(path), "sales.csv"), []byte(rows), 0o600))
		_, err = localcube.Refresh(t.Context(), path, localcube.ProcessOptions{})
		check(t, err)
		pages("Books", 2)

		_, err = conn.Query(t.Context(), "CREATE MEMBER Sales.[Product].[All].[Mine] AS 1")
		check(t, err)
		pages("Books Mine", 3)

		_, err = conn.Query(t.Context(), "REFRESH CUBE Sales")
		check(t, err)
		pages("Books Mine", 4)
	})
}
