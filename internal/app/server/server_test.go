package server_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/crypto/bcrypt"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/app/server/users"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/cube/querylog"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// record is a log that a test reads while the server writes it.
type record struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (r *record) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(p)
}

func (r *record) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

type running struct {
	t       testing.TB
	address string
	log     record
	stop    func()
}

func start(t testing.TB, o server.Options, databases ...server.Database) *running {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &running{t: t, address: listener.Addr().String()}
	o.Log = slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s, err := server.New(t.Context(), databases, o)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- s.Serve(ctx, listener) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(r.stop)
	return r
}

func (r *running) try(o pivotsync.Options) (remote.Client, error) {
	client, err := pivotsync.Dial(r.t.Context(), "ws://"+r.address, o)
	if err != nil {
		return nil, err
	}
	r.t.Cleanup(func() { client.Close() })
	return client.(remote.Client), nil
}

func (r *running) dial(o pivotsync.Options) remote.Client {
	r.t.Helper()
	client, err := r.try(o)
	if err != nil {
		r.t.Fatal(err)
	}
	return client
}

func (r *running) fetch(method, path, body string, change func(*http.Request)) (status int, text string) {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, "http://"+r.address+path, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	request.Close = true
	if change != nil {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

func (r *running) shows(metric string) bool {
	_, text := r.fetch(http.MethodGet, "/metrics", "", nil)
	return slices.Contains(strings.Split(text, "\n"), metric)
}

// underWay returns how many requests run or wait for a turn.
func (r *running) underWay() (n int) {
	_, text := r.fetch(http.MethodGet, "/metrics", "", func(r *http.Request) { r.SetBasicAuth("root", password) })
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name == "pivot_workers_busy" || name == "pivot_queue_length" {
			count, _ := strconv.Atoi(value)
			n += count
		}
	}
	return n
}

// random returns a database with a role for each of the given years.
func random(name string, years ...string) (*olaptest.Source, server.Database) {
	db := olaptest.Random(1)
	db.Schema.Name = name
	for _, year := range years {
		db.Schema.Roles = append(db.Schema.Roles,
			olap.Role{Name: year, Cubes: []olap.CubeRule{{Cube: "Sales", Hierarchies: []olap.HierarchyRule{
				{Dimension: "Time", Hierarchy: "Calendar", Members: []olap.MemberRule{{Path: []string{year}}}},
			}}}})
	}
	source := olaptest.NewSource(db)
	return source, server.Database{Path: name + ".cub", Source: source}
}

const password = "correct horse"

func writeUsers(t testing.TB, path string, all ...users.User) {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	for i := range all {
		if all[i].Hash == "" {
			all[i].Hash = string(hash)
		}
	}
	if err := errors.Join(err, (&users.File{Users: all}).Write(path)); err != nil {
		t.Fatal(err)
	}
}

func directory(t testing.TB, all ...users.User) (d *users.Directory, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "users.yaml")
	writeUsers(t, path, all...)
	d, err := users.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return d, path
}

func as(user string, roles ...string) pivotsync.Options {
	return pivotsync.Options{User: user, Password: password, Roles: roles}
}

var byYear = olap.Batch{Slices: []olap.Request{{Measures: []olap.MeasureID{0}, Grain: []olap.LevelID{0}}}}

func TestEachUserSeesTheirRoles(t *testing.T) {
	source, guarded := random("Guarded", "Year 0", "Year 1")
	_, open := random("Open")
	d, _ := directory(t, users.User{Name: "root", Admin: true}, users.User{Name: "guest"},
		users.User{Name: "ann", Roles: []string{"Year 0", "Year 1"}}, users.User{Name: "bob", Roles: []string{"year 1", "Elsewhere"}})
	r := start(t, server.Options{Users: d}, guarded, open)
	all, _ := source.Current().Slice(byYear.Slices[0])
	for _, c := range []struct {
		login     pivotsync.Options
		from, to  int
		databases string
	}{
		{as("root"), 0, 3, "Guarded Open"}, {as("root", "Year 1"), 1, 2, "Guarded Open"}, {as("guest"), 0, 3, "Open"},
		{as("ANN"), 0, 2, "Guarded"}, {as("ann", "Year 0"), 0, 1, "Guarded"}, {as("bob"), 1, 2, "Guarded"},
	} {
		client := r.dial(c.login)
		got := olaptest.Read(t, olaptest.Pin(t, client), byYear).Slices[0].Values[0].Ints
		want := all.Values[0].Ints[c.from:c.to]
		if !slices.Equal(got, want) || strings.Join(client.Databases(), " ") != c.databases {
			t.Errorf("%s in %q sees %v of %q; want %v of %s", c.login.User, c.login.Roles, got, client.Databases(), want, c.databases)
		}
	}
	for want, login := range map[string]pivotsync.Options{
		"needs a user name":              {},
		"or the password is wrong":       {User: "ann", Password: "battery staple"},
		"the user name or the password":  {User: password, Password: "battery staple"},
		`not have the role "Year 0"`:     as("bob", "Year 0"),
		`no role "Year 7"`:               as("root", "Year 7"),
		`no database "Guarded"; there i`: {User: "guest", Password: password, Database: "Guarded"},
	} {
		if _, err := r.try(login); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "battery") {
			t.Errorf("got %v; want %q", err, want)
		}
	}
	if log := r.log.String(); strings.Contains(log, "horse") || strings.Contains(log, "battery") || !strings.Contains(log, "login failed") {
		t.Errorf("the log is:\n%s", log)
	}
	for user, want := range map[string]int{"root": http.StatusOK, "ann": http.StatusForbidden} {
		if status, _ := r.fetch(http.MethodGet, "/metrics", "", func(r *http.Request) { r.SetBasicAuth(user, password) }); status != want {
			t.Errorf("/metrics gives %s %d", user, status)
		}
	}
	for path, want := range map[string]int{"/metrics": http.StatusUnauthorized, "/xmla": http.StatusUnauthorized,
		"/healthz": http.StatusOK} {
		if status, _ := r.fetch(http.MethodGet, path, "", nil); status != want {
			t.Errorf("%s without a password gives %d", path, status)
		}
	}
}

func TestARemovedUserIsCutOff(t *testing.T) {
	_, db := random("Open")
	d, path := directory(t, users.User{Name: "ann"}, users.User{Name: "bob"})
	r := start(t, server.Options{Users: d}, db)
	ann := r.dial(as("ann"))
	bob := r.dial(as("bob"))
	file, err := users.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	writeUsers(t, path, file.Users[0])
	olaptest.Eventually(t, "bob is offline", func() bool { return !bob.Online() })
	if _, err := r.try(as("bob")); !errors.Is(err, olap.ErrDenied) || !ann.Online() {
		t.Errorf("bob gets %v, and ann is online: %v", err, ann.Online())
	}
	olaptest.Eventually(t, "bob's client answers no more", func() bool {
		snapshot, err := bob.Snapshot(t.Context())
		if err == nil {
			snapshot.Close()
		}
		return errors.Is(err, olap.ErrDenied) && !errors.Is(err, olap.ErrOffline)
	})
}

func TestGuessersAreToldToWait(t *testing.T) {
	_, db := random("Open")
	d, _ := directory(t, users.User{Name: "ann"})
	r := start(t, server.Options{Users: d}, db)
	for _, guess := range strings.Fields("a b c d e") {
		if _, err := r.try(pivotsync.Options{User: "ann", Password: guess}); !errors.Is(err, olap.ErrDenied) {
			t.Errorf("a wrong password gives %v", err)
		}
	}
	for _, door := range []string{"ws://%s/sync", "http://%s/xmla"} {
		_, err := provider.Open(t.Context(), fmt.Sprintf("Data Source="+door+";UID=ann;PWD=f", r.address))
		if !errors.Is(err, olap.ErrBusy) || !strings.Contains(err.Error(), "try again in") {
			t.Errorf("%s: one too many gives %v", door, err)
		}
	}
}

func TestPagesOfOtherSitesAreKeptOut(t *testing.T) {
	_, db := random("Open")
	r := start(t, server.Options{Hosts: []string{"cubes.example"}}, db)
	for host, want := range map[string]int{
		"localhost:1": 200, "LOCALHOST.": 200, "[::1]:1": 200, "cubes.example:1": 200, "evil.example:1": 403,
		"localhost.evil.example": 403, "127.0.0.1.evil.example": 403,
	} {
		if status, _ := r.fetch(http.MethodGet, "/metrics", "", func(r *http.Request) { r.Host = host }); status != want {
			t.Errorf("Host %s gives %d", host, status)
		}
	}
	for _, path := range []string{"/sync", "/xmla"} {
		if status, _ := r.fetch(http.MethodPost, path, "",
			func(r *http.Request) { r.Header.Set("Origin", "https://evil.example") }); status != http.StatusForbidden {
			t.Errorf("%s gives another site's page %d", path, status)
		}
	}
}

func TestTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	_, db := random("Open")
	r := start(t, server.Options{Certificate: &donor.TLS.Certificates[0]}, db)
	if _, err := pivotsync.Dial(t.Context(), "wss://"+r.address, pivotsync.Options{}); err == nil ||
		!strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown authority gives %v", err)
	}
	authorities := x509.NewCertPool()
	authorities.AddCert(donor.Certificate())
	client, err := pivotsync.Dial(t.Context(), "wss://"+r.address, pivotsync.Options{TLS: &tls.Config{RootCAs: authorities}})
	if err != nil {
		t.Fatal(err)
	}
	client.Close()
}

func TestBusyBeyondTheQueueAndGraceOnStopping(t *testing.T) {
	source, db := random("Open")
	proceed := make(chan struct{})
	source.Before = func(context.Context, olap.Batch) error {
		<-proceed
		return nil
	}
	r := start(t, server.Options{Workers: 1, Grace: time.Minute}, db)
	snap := olaptest.Pin(t, r.dial(pivotsync.Options{}))
	var work sync.WaitGroup
	work.Go(func() {
		if _, err := snap.Read(t.Context(), byYear); err != nil {
			t.Error(err)
		}
	})
	olaptest.Eventually(t, "one is under way", func() bool { return source.Reads.Load() == 1 })
	if _, err := snap.Read(t.Context(), byYear); !errors.Is(err, olap.ErrBusy) || !strings.Contains(err.Error(), "queue of 0") ||
		!r.shows("pivot_queue_refused_total 1") {
		t.Errorf("a second request gets %v", err)
	}
	work.Go(r.stop)
	olaptest.Eventually(t, "the server is stopping", func() bool { return strings.Contains(r.log.String(), "stopping") })
	close(proceed)
	work.Wait()
}

func TestAClientThatGoesStopsItsWorkAndIsNoFailure(t *testing.T) {
	source, db := random("Open")
	source.Before = func(ctx context.Context, _ olap.Batch) error {
		<-ctx.Done()
		return ctx.Err()
	}
	r := start(t, server.Options{}, db)
	client := r.dial(pivotsync.Options{})
	snap := olaptest.Pin(t, client)
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() {
		if _, err := snap.Read(t.Context(), byYear); !errors.Is(err, olap.ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
	olaptest.Eventually(t, "it runs", func() bool { return r.shows("pivot_workers_busy 1") })
	client.Close()
	olaptest.Eventually(t, "it is cancelled", func() bool { return r.shows(`pivot_queries_total{kind="read",outcome="cancelled"} 1`) })
}

func TestMetricsAndTheQueryLog(t *testing.T) {
	source, db := random("Open")
	var queries record
	r := start(t, server.Options{QueryLog: &queries, Sample: 1}, db)
	snap := olaptest.Pin(t, r.dial(pivotsync.Options{}))
	olaptest.Check(t, source.Current(), snap, byYear)
	olaptest.Check(t, source.Current(), snap, byYear)
	for _, metric := range []string{
		"pivot_connections 1", `pivot_queries_total{kind="read",outcome="ok"} 2`,
		`pivot_cache_requests_total{answer="direct",database="Open"} 1`, `pivot_cache_requests_total{answer="miss",database="Open"} 1`,
	} {
		if !r.shows(metric) {
			t.Errorf("/metrics lacks %s", metric)
		}
	}
	workload, err := querylog.Read(t.Context(), strings.NewReader(queries.String()), source.Current().Schema, querylog.Selection{})
	if err != nil || len(workload.Requests) != 2 || !slices.Equal(workload.Requests[1].Grain, byYear.Slices[0].Grain) {
		t.Errorf("the query log %s reads as %+v (%v)", &queries, workload, err)
	}
}

func TestOnlyQueriesRunOnTheServer(t *testing.T) {
	_, db := random("Open")
	client := start(t, server.Options{}, db).dial(pivotsync.Options{})
	statement := remote.Statement{
		Version: olaptest.Pin(t, client).Version().ID,
		Text: "CREATE GLOBAL CUBE [Copy] STORAGE '" + filepath.Join(t.TempDir(), "copy.cub") +
			"' FROM [Sales] (MEASURE [Sales].[Units], DIMENSION [Sales].[Time])",
	}
	if _, err := client.Execute(t.Context(), statement); !errors.Is(err, olap.ErrDenied) {
		t.Errorf("got %v", err)
	}
}

func TestTwoDatabasesOfOneNameAreRefused(t *testing.T) {
	_, first := random("Shop")
	_, second := random("SHOP")
	if _, err := server.New(t.Context(), []server.Database{first, second}, server.Options{}); err == nil ||
		!strings.Contains(err.Error(), "Shop.cub and SHOP.cub") {
		t.Errorf("got %v", err)
	}
}
