// Package mysql lets a source be a MySQL or MariaDB database. Import it for its
// effect, and name the database as mysql://user@host/database.
//
// The URL's parameters are those of github.com/go-sql-driver/mysql, and socket
// names a Unix socket. Without a password in the URL, MYSQL_PWD is used.
package mysql

import (
	"cmp"
	"database/sql"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
)

func init() { input.RegisterDriver(dialect.MySQL, open) }

func open(u url.URL) (*sql.DB, error) {
	parameters := u.Query()
	password, _ := u.User.Password()
	user := cmp.Or(u.User.Username(), parameters.Get("user"))
	password = cmp.Or(password, parameters.Get("password"), os.Getenv("MYSQL_PWD"))
	socket := parameters.Get("socket")
	for _, ours := range []string{"user", "password", "socket"} {
		parameters.Del(ours)
	}
	if !parameters.Has("time_zone") { // so that a TIMESTAMP reads the same everywhere
		parameters.Set("time_zone", "'+00:00'")
	}
	config, err := mysql.ParseDSN("/?" + parameters.Encode())
	if err != nil {
		return nil, err
	}
	config.User = user
	config.Passwd = password
	config.DBName = strings.TrimPrefix(u.Path, "/")
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	if socket != "" {
		config.Net = "unix"
		config.Addr = socket
	}
	config.TLS = nil // it is made anew, for the right host
	config.Timeout = cmp.Or(config.Timeout, sqldb.ConnectTimeout)
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
