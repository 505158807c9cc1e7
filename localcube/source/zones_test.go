package source_test

import (
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/localcube/source"
)

var storages = []string{"molap", "rolap", "holap"}

// ownPool opens a database as an application would, with none of our settings.
func ownPool(t *testing.T, kind, location string) *sql.DB {
	t.Helper()
	driver := map[string]string{"sqlite": "sqlite3", "postgres": "pgx", "mysql": "mysql"}[kind]
	if kind == "mysql" {
		u, err := url.Parse(location)
		inputtest.Must(t, err)
		password, _ := u.User.Password()
		location = fmt.Sprintf("%s:%s@tcp(%s)%s?time_zone=%s", u.User.Username(), password, u.Host, u.Path, url.QueryEscape("'-05:00'"))
	}
	db, err := sql.Open(driver, location)
	inputtest.Must(t, err)
	t.Cleanup(func() { inputtest.Must(t, db.Close()) })
	return db
}

// newZoned makes a table of times with a zone, and returns a way to add to it. Its
// second fact is in February in UTC, and in January in New York.
func newZoned(kind string, db *inputtest.Database) (add func(utc string, amt int)) {
	column := map[string]string{"sqlite": "datetime", "postgres": "timestamptz", "mysql": "timestamp"}[kind]
	db.Exec("CREATE TABLE f (id int, sold " + column + ", shop varchar(9), amt int)")
	if kind == "postgres" {
		db.Exec("ALTER DATABASE " + db.Location[strings.LastIndex(db.Location, "/")+1:] + " SET timezone = 'America/New_York'")
	}
	id := 0
	add = func(utc string, amt int) {
		if kind != "mysql" { // where the test's own connections are in UTC
			instant, _ := time.Parse(time.DateTime, utc)
			utc = instant.In(time.FixedZone("", -5*3600)).Format("2006-01-02 15:04:05-07:00")
		}
		id++
		db.Exec(fmt.Sprintf("INSERT INTO f VALUES (%d, '%s', 'A', %d)", id, utc, amt))
	}
	add("2025-01-10 12:00:00", 1)
	add("2025-02-01 02:00:00", 10)
	add("2025-02-10 12:00:00", 100)
	return add
}

func TestTimesWithAZoneAreInUTC(t *testing.T) {
	for _, storage := range storages {
		for _, watermark := range []string{"id", "sold"} {
			t.Run(storage+" "+watermark, func(t *testing.T) {
				forEachDatabase(t, func(t *testing.T, kind string, db *inputtest.Database) {
					add := newZoned(kind, db)
					path := build(t, db.Location, sales("partitions: {by: Date.Month, inserted: "+watermark+", storage: "+storage+"}"))
					conn := open(t, path, db.Location)
					expect(t, conn, eachMonth, "1 110")
					refresh(t, path, db.Location)
					expect(t, conn, eachMonth, "1 110")
					add("2025-02-10 14:00:00", 1000)
					add("2025-03-01 01:00:00", 10000)
					refresh(t, path, db.Location)
					expect(t, conn, grandTotal+" WHERE Date.[2025-02-01]", "10")
					expect(t, conn, eachMonth, "1 1110 10000")
				})
			})
		}
	}
}

func TestAnApplicationsConnectionsAreReadInUTC(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, kind string, db *inputtest.Database) {
		newZoned(kind, db)
		pool := ownPool(t, kind, db.Location)
		pool.SetMaxOpenConns(1)
		own := source.Database{DB: pool}
		path, err := tryBuild(t, "", sales("partitions: {by: Date.Month, inserted: id}"), localcube.BuildOptions{Source: own})
		inputtest.Must(t, err)
		conn := connect(t, path)
		expect(t, conn, eachMonth, "1 110")
		_, err = localcube.Refresh(t.Context(), path, localcube.ProcessOptions{Source: own})
		inputtest.Must(t, err)
		expect(t, conn, eachMonth, "1 110")

		// The connection comes back as it was: outside any transaction, and in its zone.
		_, err = pool.Exec("DELETE FROM f")
		inputtest.Must(t, err)
		zone := ""
		if kind == "mysql" {
			inputtest.Must(t, pool.QueryRow("SELECT @@session.time_zone").Scan(&zone))
			inputtest.Expect(t, zone, "-05:00")
		}
	})
}

func TestDatesInSQLite(t *testing.T) {
	// Each has a day of January, 1 February and a later day of February, in UTC.
	for name, c := range map[string]struct{ column, values, want string }{
		"seconds":         {"integer", "1736510400, 1738375200, 1739188800", "1 110"},
		"seconds as text": {"text", "1736510400, 1738375200, 1739188800", "1 110"},
		"fractions":       {"real", "1736510400.25, 1738375200.5, 1739188800", "1 110"},
		"milliseconds":    {"datetime", "1736510400000, 1738375200000, 1739188800000", "1 110"},
		"microseconds":    {"bigint", "1736510400000000, 1738375200000000, 1739188800000000", "1 110"},
		"nanoseconds":     {"integer", "1736510400000000000, 1738375200000000000, 1739188800000000000", "1 110"},
		"Julian days":     {"real", "2460686.0, 2460707.58333, 2460717.0", "1 110"},
		"digits":          {"integer", "20250110, 20250201, 20250210", "1 110"},
		"offsets":         {"text", "'2025-01-10T12:00Z', '2025-01-31 21:00:00.5 -0500 EST', '2025-02-10 17:30+05:30'", "1 110"},
		"before midnight": {"text", "'2025-01-31 23:59:59.999999', '2025-02-01 23:59:59.9996', '2025-02-28 18:59:59.99999-05:00'", "1 110"},
		"text or seconds": {"", "'2025-01-10 12:00', 1738375200, '2025-02-10'", "1 110"},
		"day first":       {"text", "'2025-01-10', '01.02.2025', '13.02.2025'", "1 110"},

		"hours in digits":   {"integer", "2025011012, 2025020102, 2025021012", `error: "2025011012" is not a date`},
		"minutes in digits": {"integer", "202501101200, 202502010200, 202502101200", `error: "202501101200" is not a date`},
		"ticks of .NET":     {"integer", "638721072000000000, 638739720000000000, 638747856000000000", "error: is not a date"},
		"seconds from 2001": {"real", "758203200, 760068000, 760881600", `error: "758203200" is not a date`},
		"two units":         {"integer", "1736510400000, 1738375200, 1739188800000", `error: "1738375200" is not a date`},
		"digits or seconds": {"integer", "1736510400, 20250201, 1739188800", `error: "20250201" is not a date`},
	} {
		for _, storage := range storages[:2] {
			t.Run(name+" "+storage, func(t *testing.T) {
				db := inputtest.NewDatabase(t, "sqlite")
				values := strings.Split(c.values, ", ")
				db.Exec("CREATE TABLE f (id integer PRIMARY KEY, sold "+c.column+", shop text, amt integer)",
					fmt.Sprintf("INSERT INTO f VALUES (1, %s, 'A', 1), (2, %s, 'A', 10), (3, %s, 'A', 100)",
						values[0], values[1], values[2]))
				path, err := tryBuild(t, db.Location,
					sales("partitions: {by: Date.Month, inserted: id, storage: "+storage+"}"), localcube.BuildOptions{})
				if err != nil {
					inputtest.Expect(t, "error: "+err.Error(), c.want)
					return
				}
				conn := open(t, path, db.Location)
				expect(t, conn, eachMonth, c.want)
				expect(t, conn, grandTotal+" WHERE Date.[2025-02-01]", "10")
				db.Exec("INSERT INTO f SELECT 4, sold, shop, 1000 FROM f WHERE id = 2")
				refresh(t, path, db.Location)
				expect(t, conn, eachMonth, "1 1110")
			})
		}
	}
}
