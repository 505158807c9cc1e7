package source_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/localcube/source"
	_ "github.com/pivotkit/pivotkit/localcube/source/mysql"
	_ "github.com/pivotkit/pivotkit/localcube/source/postgres"
	_ "github.com/pivotkit/pivotkit/localcube/source/sqlserver"
	_ "github.com/pivotkit/pivotkit/localcube/source/trino"
)

// columnTypes has, for each kind of server, lines of a type, a value in SQL,
// and the type and value that it is read as.
var columnTypes = map[string]string{
	"postgres": `
smallint | -32768 | integer | -32768
integer | 2147483647 | integer | 2147483647
bigint | -9223372036854775808 | integer | -9223372036854775808
oid | 7 | integer | 7
numeric(12,2) | -1234567890.12 | decimal2 | -1234567890.12
numeric(38,18) | 1.25 | decimal2 | 1.25
numeric(20,0) | 42 | integer | 42
numeric | 1.234 | decimal3 | 1.234
numeric | 123456789012345678901234 | text | 123456789012345678901234
money | -1234.5 | decimal2 | -1234.5
real | 1.1 | float | 1.1
double precision | 1e-300 | float | 1e-300
boolean | true | boolean | true
char(5) | 'ab' | text | ab
varchar(9) | '007' | text | 007
text | ' Å😀' | text |  Å😀
name | 'x' | text | x
bytea | '\x00ff' | text | 00ff
date | '2024-02-29' | date | 2024-02-29
timestamp | '2024-03-31 02:30:00.123456' | date | 2024-03-31 02:30:00.123456
timestamptz | '2024-01-01 01:00+02' | date | 2023-12-31 23:00:00
time | '08:30' | text | 08:30:00
timetz | '08:30+02' | text | 08:30:00+02
interval | '1 day' | text | 1 day
uuid | 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11' | text | a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11
json | '{"a":1}' | text | {"a":1}
jsonb | '{"a":1}' | text | {"a": 1}
xml | '<a/>' | text | <a/>
inet | '10.0.0.1' | text | 10.0.0.1
cidr | '10.0.0.0/8' | text | 10.0.0.0/8
macaddr | '08:00:2b:01:02:03' | text | 08:00:2b:01:02:03
bit(3) | '011' | text | 011
varbit | '01' | text | 01
integer[] | '{1,2}' | text | {1,2}
int4range | '[1,3)' | text | [1,3)
point | '(1,2)' | text | (1,2)
tsvector | 'a' | text | 'a'
mood | 'glad' | text | glad
amount | 2.5 | decimal2 | 2.5`,
	"mysql": `
tinyint | -128 | integer | -128
boolean | true | integer | 1
smallint | -32768 | integer | -32768
mediumint unsigned | 16777215 | integer | 16777215
int unsigned | 4294967295 | integer | 4294967295
int(5) zerofill | 7 | integer | 7
bigint | -9223372036854775808 | integer | -9223372036854775808
bigint unsigned | 7 | integer | 7
bigint unsigned | 18446744073709551615 | text | 18446744073709551615
decimal(12,2) | -1234567890.12 | decimal2 | -1234567890.12
decimal(65,30) | 1.25 | decimal2 | 1.25
float | 1.1 | float | 1.1
double | 1e-300 | float | 1e-300
bit(10) | 513 | integer | 513
char(5) | 'ab' | text | ab
varchar(9) | '007' | text | 007
varchar(9) character set latin1 | 'Å' | text | Å
text character set utf8mb4 | ' Å😀' | text |  Å😀
longtext | 'x' | text | x
binary(2) | x'00ff' | text | 00ff
varbinary(2) | x'41' | text | 41
blob | x'00ff' | text | 00ff
enum('sad','glad') | 'glad' | text | glad
set('a','b') | 'a,b' | text | a,b
json | '[1]' | text | [1]
date | '2024-02-29' | date | 2024-02-29
date | '0000-00-00' | date | ∅
datetime(6) | '2024-03-31 02:30:00.123456' | date | 2024-03-31 02:30:00.123456
timestamp null | '2024-01-01 01:00' | date | 2024-01-01 01:00:00
time | '-100:30' | text | -100:30:00
year | 2024 | integer | 2024
point | point(0, 0) | text | 00000000010100000000000000000000000000000000000000`,
	"trino": `
tinyint | tinyint '-128' | integer | -128
bigint | 9007199254740993 | integer | 9007199254740993
decimal(12,2) | -1234567890.12 | decimal2 | -1234567890.12
real | real '1.1' | float | 1.1
double | 1e-300 | float | 1e-300
boolean | true | boolean | true
char(5) | 'ab' | text | ab
varchar | '007' | text | 007
varbinary | x'00ff' | text | 00ff
date | date '2024-02-29' | date | 2024-02-29
timestamp(6) | timestamp '2024-03-31 02:30:00.123456' | date | 2024-03-31 02:30:00.123456
timestamp with time zone | timestamp '2024-01-01 01:00 +02:00' | date | 2023-12-31 23:00:00
time | time '08:30' | text | 08:30:00
uuid | uuid 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11' | text | a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11`,
}

func TestEveryColumnType(t *testing.T) {
	for kind, lines := range columnTypes {
		t.Run(kind, func(t *testing.T) {
			db := inputtest.NewDatabase(t, kind)
			if kind == "postgres" {
				db.Exec("CREATE TYPE mood AS ENUM ('sad', 'glad')", "CREATE DOMAIN amount AS numeric(9,2)")
			}
			var columns, values, nulls, wants []string
			for i, line := range strings.Split(lines, "\n")[1:] {
				parts := strings.Split(line, " | ")
				columns = append(columns, fmt.Sprintf("c%d %s", i, parts[0]))
				values = append(values, parts[1])
				nulls = append(nulls, "NULL")
				wants = append(wants, fmt.Sprintf("c%d:%s\n%s\n∅", i, parts[2], parts[3]))
			}
			db.Exec("CREATE TABLE t ("+strings.Join(columns, ", ")+")",
				"INSERT INTO t VALUES ("+strings.Join(values, ", ")+"), ("+strings.Join(nulls, ", ")+")")
			for _, s := range []*input.Source{inputtest.Open(t, db.Location, input.Config{}),
				input.From(source.Database{DB: db.DB}, input.Config{})} {
				for i, want := range wants {
					inputtest.Expect(t,
						inputtest.Dump(t.Context(), s, input.Query{Fields: []input.Field{{Column: fmt.Sprint("c", i)}}}), want)
				}
			}
		})
	}
}

// relay passes connections on to a server, and cuts each once that has sent so many bytes.
func relay(t *testing.T, location string, bytes int64) string {
	u, err := url.Parse(location)
	inputtest.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	inputtest.Must(t, err)
	var copying sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		copying.Wait()
	})
	address := u.Host
	copying.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", address)
			if err != nil {
				_ = client.Close()
				return
			}
			copying.Go(func() {
				_, _ = io.Copy(server, client)
				_ = server.Close()
			})
			copying.Go(func() {
				_, _ = io.CopyN(client, server, bytes)
				_ = client.Close()
			})
		}
	})
	u.Host = listener.Addr().String()
	return u.String()
}

func TestFaultsOfAServer(t *testing.T) {
	for kind, sleep := range map[string]string{"postgres": "pg_sleep(60)", "mysql": "SLEEP(60)"} {
		t.Run(kind, func(t *testing.T) {
			db := inputtest.NewDatabase(t, kind)
			db.Exec("CREATE TABLE t (n integer)", "INSERT INTO t VALUES (1)")
			for range 16 {
				db.Exec("INSERT INTO t SELECT n FROM t")
			}
			dropped := inputtest.Open(t, relay(t, db.Location, 200_000), input.Config{})
			inputtest.Expect(t, inputtest.Dump(t.Context(), dropped, input.Query{}), "error: table t, after ")

			s := inputtest.Open(t, db.Location, input.Config{})
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			if _, err := s.Version(ctx, "SELECT "+sleep); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a slow query gave %v", err)
			}

			u, _ := url.Parse(db.Location)
			u.User = url.UserPassword(u.User.Username(), "wr0ng&s3cret")
			if _, err := input.Open(t.Context(), u.String(), input.Config{}); err == nil || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("a wrong password gave %v", err)
			}
		})
	}
}

func TestServerThatHangsUp(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	inputtest.Must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	for _, scheme := range []string{"postgres", "mariadb", "sqlserver"} {
		for _, parameters := range []string{"", "?connect_timeout=x&timeout=x&encrypt=x"} {
			location := fmt.Sprintf("%s://ann:s3cret@%s/db%s", scheme, listener.Addr(), parameters)
			_, err := input.Open(t.Context(), location, input.Config{})
			if err == nil || strings.Contains(err.Error(), "s3cret") || !strings.HasPrefix(err.Error(), scheme+"://ann@") {
				t.Errorf("%s gave %v", location, err)
			}
		}
	}
}
