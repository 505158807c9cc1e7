package server_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/app/server/users"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// endless is a statement that reads nothing more once it has begun, and takes days.
const endless = `WITH MEMBER Measures.Slow AS Sum([Customer].Members AS a, Sum([Customer].Members AS b, Sum([Customer].Members AS c,
	Sum([Customer].Members AS d, Sum([Customer].Members AS e,
	Len(a.Current.Item(0).Name + b.Current.Item(0).Name + c.Current.Item(0).Name + d.Current.Item(0).Name + e.Current.Item(0).Name))))))
	SELECT Measures.Slow ON 0 FROM Sales`

// spinOnSearches makes each search loop, as a scan does, until it is told to end.
func spinOnSearches(source *olaptest.Source) (end func()) {
	var ended atomic.Bool
	source.Before = func(ctx context.Context, b olap.Batch) error {
		for len(b.Searches) > 0 && !ended.Load() && ctx.Err() == nil {
			time.Sleep(100 * time.Microsecond)
		}
		return ctx.Err()
	}
	return func() { ended.Store(true) }
}

// The heavy requests end only after the light ones have, so no clock is needed.
func TestLightQueriesPassHeavyOnesAtEachDoor(t *testing.T) {
	const heavy, queue = 100, 20 // more than the queue, the open requests and a connection's sure calls
	for _, door := range []string{"read", "execute", "xmla"} {
		t.Run(door, func(t *testing.T) {
			source, db := random("Open")
			spinOnSearches(source)
			r := start(t, server.Options{Workers: 2, Queue: queue, Connections: 20}, db)
			client := r.dial(pivotsync.Options{})
			web := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
			snap := olaptest.Pin(t, client)
			execute := func(ctx context.Context, mdx string) error {
				_, err := client.Execute(ctx, remote.Statement{Version: snap.Version().ID, Text: mdx})
				return err
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			var load sync.WaitGroup
			defer load.Wait()
			defer cancel()
			for i := range heavy {
				load.Go(func() {
					var err error
					switch door {
					case "read":
						_, err = snap.Read(ctx, search(fmt.Sprintf("%03d", i), 100))
					case "execute":
						err = execute(ctx, endless)
					default:
						err = postStatement(ctx, web, r.address, endless)
					}
					if err == nil || ctx.Err() == nil && !strings.Contains(err.Error(), "try again shortly") {
						t.Errorf("a heavy request gets %v", err)
					}
				})
			}
			olaptest.Eventually(t, "the burst has come", func() bool { return r.count(door)+r.underWay() >= heavy })
			_, err := snap.Read(ctx, byYear)
			if err := errors.Join(err, execute(ctx, "SELECT FROM Sales")); err != nil {
				t.Errorf("at /sync: %v", err)
			}
			if err := postStatement(ctx, web, r.address, "SELECT FROM Sales"); err != nil {
				t.Errorf("at /xmla: %v", err)
			}
		})
	}
}

// count returns how many requests of a kind have ended.
func (r *running) count(kind string) (n int) {
	_, text := r.fetch(http.MethodGet, "/metrics", "", nil)
	_, rest, _ := strings.Cut(text, `pivot_query_seconds_count{kind="`+kind+`"} `)
	_, _ = fmt.Sscan(rest, &n) // there is no such line before the first
	return n
}

func TestCallsThatTheQueueHasNoRoomForAreSentAgain(t *testing.T) {
	source, db := random("Open")
	end := spinOnSearches(source)
	r := start(t, server.Options{Workers: 2, Queue: 70}, db)
	snap := olaptest.Pin(t, r.dial(pivotsync.Options{}))
	var load sync.WaitGroup
	defer load.Wait()
	defer end()
	for i := range 200 {
		load.Go(func() { olaptest.Check(t, source.Current(), snap, search(fmt.Sprint(i), 1)) })
	}
	olaptest.Eventually(t, "those beyond it are refused", func() bool { return r.count("read") >= 200-72 })
}

func twoUsers(t *testing.T, o server.Options) (*olaptest.Source, *running) {
	t.Helper()
	source, db := random("Open")
	o.Users, _ = directory(t, users.User{Name: "ann"}, users.User{Name: "bob"}, users.User{Name: "root", Admin: true})
	return source, start(t, o, db)
}

func (r *running) postAs(user, header, mdx string) string {
	r.t.Helper()
	body := strings.Replace(statement(mdx), "<Body>", "<Header>"+header+"</Header><Body>", 1)
	_, text := r.fetch(http.MethodPost, "/xmla", body, func(r *http.Request) { r.SetBasicAuth(user, password) })
	return text
}

// postingAs returns the start of an XMLA request of a user.
func postingAs(user string, length int) string {
	login := http.Request{Header: http.Header{}}
	login.SetBasicAuth(user, password)
	return fmt.Sprintf("POST /xmla HTTP/1.1\r\nHost: localhost\r\nAuthorization: %s\r\nContent-Length: %d\r\n\r\n",
		login.Header.Get("Authorization"), length)
}

func TestOneUsersConnectionsKeepOutNoOther(t *testing.T) {
	source, r := twoUsers(t, server.Options{Connections: 3, Patience: time.Hour})
	for range 3 {
		r.dial(as("ann"))
		r.send(postingAs("ann", 100)) // and never its body
	}
	if _, err := r.try(as("ann")); !errors.Is(err, olap.ErrBusy) {
		t.Errorf("ann's fourth connection gets %v", err)
	}
	olaptest.Check(t, source.Current(), olaptest.Pin(t, r.dial(as("bob"))), byYear)
	olaptest.Eventually(t, "ann has all the open requests", func() bool {
		text := r.postAs("ann", "", "SELECT FROM Sales")
		if strings.Contains(text, "<Value") {
			r.send(postingAs("ann", 100)) // this one may have kept out one of the three
		}
		return strings.Contains(text, "limit of 3 open requests")
	})
	if text := r.postAs("bob", "", "SELECT FROM Sales"); !strings.Contains(text, "<Value") {
		t.Errorf("bob gets %s", text)
	}
}

func TestOneUsersUntakenRepliesKeepOutNoOther(t *testing.T) {
	const mdx = `WITH MEMBER Measures.Text AS String(1000000, "x") SELECT Measures.Text ON 0, Head([Customer].Members, 24) ON 1 FROM Sales`
	_, r := twoUsers(t, server.Options{Memory: 256 << 20, Workers: 1, Queue: 10, Patience: time.Hour})
	for range 3 {
		r.send(postingAs("ann", len(statement(mdx))) + statement(mdx))
	}
	olaptest.Eventually(t, "the replies are ready", func() bool { return strings.Count(r.log.String(), "user=ann outcome=ok") == 3 })
	large := strings.Replace(mdx, "24", "2", 1)
	if text := r.postAs("ann", "", large); !strings.Contains(text, "server busy") {
		t.Errorf("ann gets %.500s", text)
	}
	if text := r.postAs("bob", "", large); !strings.Contains(text, "<Value") || !strings.HasSuffix(strings.TrimSpace(text), "Envelope>") {
		t.Errorf("bob gets %.500s", text)
	}
}

func (r *running) beginSessionAs(user string) (header string) {
	r.t.Helper()
	text := r.postAs(user, "<BeginSession/>", "")
	id := regexp.MustCompile(`SessionId="\w+"`).FindString(text)
	if id == "" {
		r.t.Fatalf("%s gets no session: %s", user, text)
	}
	return "<Session " + id + "/>"
}

func TestOneUsersDefinitionsKeepOutNoOther(t *testing.T) {
	_, r := twoUsers(t, server.Options{Memory: 512 << 20}) // of which 1 MiB is for definitions
	define := func(user, session string, bytes int) string {
		return r.postAs(user, session, "CREATE MEMBER Sales.Measures.Mine AS 1"+strings.Repeat(" ", bytes))
	}
	var ann []string
	for _, bytes := range []int{300_000, 400_000, 300_000} {
		ann = append(ann, r.beginSessionAs("ann"))
		if text := define("ann", ann[len(ann)-1], bytes); strings.Contains(text, "Fault") {
			t.Fatal(text)
		}
	}
	if text := define("ann", r.beginSessionAs("ann"), 100_000); !strings.Contains(text, "definitions of all sessions") {
		t.Errorf("ann gets %s", text)
	}
	if text := define("bob", r.beginSessionAs("bob"), 100_000); strings.Contains(text, "Fault") {
		t.Errorf("bob gets %s", text)
	}
	for i, session := range ann {
		if kept := strings.Contains(r.postAs("ann", session, "SELECT Measures.Mine ON 0 FROM Sales"), "<Value"); kept != (i != 1) {
			t.Errorf("ann's session %d is kept: %v", i, kept)
		}
	}
}

func TestOneUsersRunningSessionsKeepOutNoOther(t *testing.T) {
	_, r := twoUsers(t, server.Options{Connections: 2, Queue: 10})
	for i := range 2 {
		body := strings.Replace(statement(endless), "<Body>", "<Header><BeginSession/></Header><Body>", 1)
		r.send(postingAs("ann", len(body)) + body)
		olaptest.Eventually(t, "it runs", func() bool { return r.underWay() == i+1 })
	}
	r.beginSessionAs("bob")
	olaptest.Eventually(t, "one of ann's has ended", func() bool { return r.underWay() == 1 })
}

func TestWithNoUsersFileSessionsAreSharedByAddress(t *testing.T) {
	_, db := random("Open")
	proxies, _ := server.ParseProxies([]string{"127.0.0.1"})
	r := start(t, server.Options{Connections: 3, Proxies: proxies}, db)
	from := func(address, header string) string {
		body := strings.Replace(statement(""), "<Body>", "<Header>"+header+"</Header><Body>", 1)
		_, text := r.fetch(http.MethodPost, "/xmla", body, func(r *http.Request) { r.Header.Set("X-Forwarded-For", address) })
		return text
	}
	first := regexp.MustCompile(`SessionId="\w+"`).FindString(from("192.0.2.1", "<BeginSession/>"))
	for range 10 {
		from("192.0.2.2", "<BeginSession/>")
	}
	if text := from("192.0.2.1", "<Session "+first+"/>"); strings.Contains(text, "Fault") {
		t.Errorf("the first client gets %s", text)
	}
}

func TestWrongPasswordsBehindAProxyLockOutNoOtherClient(t *testing.T) {
	for _, c := range []struct {
		proxy string
		want  int
	}{{"127.0.0.0/8", http.StatusOK}, {"192.0.2.9", http.StatusTooManyRequests}} { // the header of a stranger is not believed
		proxies, err := server.ParseProxies([]string{c.proxy})
		if err != nil {
			t.Fatal(err)
		}
		_, r := twoUsers(t, server.Options{Proxies: proxies})
		try := func(forwarded, password string) int {
			status, _ := r.fetch(http.MethodGet, "/metrics", "", func(r *http.Request) {
				r.SetBasicAuth("root", password)
				r.Header.Set("X-Forwarded-For", forwarded)
			})
			return status
		}
		for i := range 5 {
			try(fmt.Sprintf("198.51.100.%d, 192.0.2.1", i), fmt.Sprint(i))
		}
		if same, other := try("192.0.2.1", password), try("192.0.2.2:4711", password); same != http.StatusTooManyRequests ||
			other != c.want {
			t.Errorf("with --proxy %s the guesser gets %d, and another client %d", c.proxy, same, other)
		}
	}
}

func TestHealthSaysWhenANewUserWouldBeRefused(t *testing.T) {
	source, db := random("Open")
	end := spinOnSearches(source)
	r := start(t, server.Options{Workers: 1}, db)
	snap := olaptest.Pin(t, r.dial(pivotsync.Options{}))
	var work sync.WaitGroup
	work.Go(func() { olaptest.Check(t, source.Current(), snap, search("a", 1)) })
	olaptest.Eventually(t, "it runs", func() bool { return r.underWay() == 1 })
	if status, text := r.fetch(http.MethodGet, "/healthz", "", nil); status != http.StatusServiceUnavailable ||
		!strings.Contains(text, "queue") {
		t.Errorf("/healthz gives %d %s", status, text)
	}
	end()
	work.Wait()
	if status, text := r.fetch(http.MethodGet, "/healthz", "", nil); status != http.StatusOK {
		t.Errorf("afterwards it gives %d %s", status, text)
	}
}
