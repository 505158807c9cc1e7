// Package trino lets a source be a schema of a Trino cluster. Import it for its
// effect, and name the schema as trino://user@host:8080/catalog/schema.
//
// With trinos, or with a password, the connection is HTTPS. The URL's
// parameters are those of github.com/trinodb/trino-go-client.
package trino

import (
	"database/sql"
	"net/url"

	_ "github.com/trinodb/trino-go-client/trino" // the driver

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
)

func init() { input.RegisterDriver(dialect.Trino, open) }

func open(u url.URL) (*sql.DB, error) {
	if _, password := u.User.Password(); password || u.Scheme == "trinos" {
		u.Scheme = "https"
	} else {
		u.Scheme = "http"
	}
	if u.User == nil {
		u.User = url.User("pivot")
	}
	if parameters := u.Query(); !parameters.Has("timezone") { // a zone with daylight saving lacks some hours
		parameters.Set("timezone", "UTC")
		u.RawQuery = parameters.Encode()
	}
	return sql.Open("trino", u.String())
}
