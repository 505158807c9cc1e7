// Package xmla serves cubes to Excel, olap4j and other XMLA clients, from an
// [net/http.Handler] that an application mounts where it likes.
//
// The handler only reads: no request can make it touch a file or run SQL. It
// does no authentication, so put it behind the application's own, and choose
// what each caller sees in [Options.Databases].
package xmla

import (
	"context"
	"net/http"
	"time"

	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/olap"
)

// Database is a source, such as an open cube file, under the name that clients
// give as their catalog. The handler never closes it.
type Database struct {
	Name   string
	Source olap.Source
}

// Options adjusts a handler. The zero value works.
type Options struct {
	// User names who sent a request, once the application has authenticated it.
	// A session can be used only by the user who began it. Nil makes all anonymous.
	User func(*http.Request) string
	// Databases, if set, returns those that a request may read, in place of the
	// ones given to [NewHandler].
	Databases func(*http.Request) []Database
	// Origins lists the other sites whose pages may call, such as "https://app.example".
	Origins []string

	Timeout         time.Duration // for one request; 0 for none
	MaxRequestBytes int64         // 0 stands for 16 MiB
	MaxSessions     int           // 0 stands for 1,000
	SessionIdle     time.Duration // how long an unused session lasts; 0 stands for an hour
}

// NewHandler returns an XMLA endpoint. The first database is the default. The
// handler is safe for concurrent use, and holds nothing that needs closing.
func NewHandler(options Options, databases ...Database) http.Handler {
	endpoint := xmlaserver.New(xmlaserver.Options{
		Identify: func(r *http.Request) (caller xmlaserver.Caller, err error) {
			if options.User != nil {
				caller.User = options.User(r)
			}
			return caller, nil
		},
		Databases: databaseNames, Open: openDatabase, Authenticated: options.User != nil, Origins: options.Origins,
		Timeout: options.Timeout, MaxRequestBytes: options.MaxRequestBytes, MaxSessions: options.MaxSessions,
		SessionIdle: options.SessionIdle,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		offered := databases
		if options.Databases != nil {
			offered = options.Databases(r)
		}
		endpoint.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), offeredKey{}, offered)))
	})
}

// offeredKey holds a request's databases in its context, so that they are chosen once.
type offeredKey struct{}

func offered(r *http.Request) []Database {
	databases, _ := r.Context().Value(offeredKey{}).([]Database)
	return databases
}

func databaseNames(r *http.Request) (names []string) {
	for _, db := range offered(r) {
		names = append(names, db.Name)
	}
	return names
}

func openDatabase(r *http.Request, name string, roles []string) (olap.Source, error) {
	if len(roles) > 0 {
		return nil, &olap.Error{Kind: olap.ErrDenied, Message: "this server has no roles to choose from: remove Roles"}
	}
	for _, db := range offered(r) {
		if db.Name == name {
			return db.Source, nil
		}
	}
	return nil, &olap.Error{Kind: olap.ErrUnknownName, Message: "there is no database " + name}
}
