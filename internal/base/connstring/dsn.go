package connstring

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
)

// SourceLocation returns the source that Source_DSN and Source_DSN_Suffix name: a
// path, a URL, or an ODBC or OLE DB string for a source that has one of those.
func SourceLocation(dsn, suffix string) (string, error) {
	head, _, isPair := strings.Cut(dsn, "=")
	if isPair && !strings.ContainsAny(head, `/\:.`) {
		s, err := parseSettings(dsn + ";" + suffix)
		if err != nil {
			return "", err
		}
		return s.location()
	}
	if suffix == "" {
		return dsn, nil
	}
	u, err := url.Parse(dsn)
	if err != nil || u.Host == "" {
		return "", errors.New("Source_DSN_Suffix logs in to a database, and Source_DSN is not a database's URL")
	}
	s, err := parseSettings(suffix)
	if err != nil {
		return "", err
	}
	if s.user()+s.password() == "" {
		return "", errors.New("write Source_DSN_Suffix as UID=NAME;PWD=SECRET, in quotes")
	}
	password, _ := u.User.Password()
	u.User = login(cmp.Or(s.user(), u.User.Username()), cmp.Or(s.password(), password))
	return u.String(), nil
}

// settings has its keys in lower case, without spaces.
type settings map[string]string

func parseSettings(text string) (settings, error) {
	pairs, err := ParseODBC(text)
	if err != nil {
		return nil, fmt.Errorf("in Source_DSN: %w", err)
	}
	s := settings{}
	for _, p := range pairs {
		s[strings.ToLower(strings.ReplaceAll(p.Key, " ", ""))] = p.Value
	}
	return s, nil
}

func (s settings) user() string     { return cmp.Or(s["uid"], s["userid"], s["user"], s["username"]) }
func (s settings) password() string { return cmp.Or(s["pwd"], s["password"]) }

func (s settings) location() (string, error) {
	driver := strings.ToLower(cmp.Or(s["driver"], s["provider"]))
	is := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(driver, word) {
				return true
			}
		}
		return false
	}
	host := cmp.Or(s["server"], s["servername"], s["host"], s["datasource"])
	database := cmp.Or(s["database"], s["initialcatalog"])
	u := url.URL{User: login(s.user(), s.password()), Path: "/" + database}
	port := s["port"]
	options := url.Values{}
	pass := func(keys ...string) {
		for _, k := range keys {
			if s[k] != "" {
				options.Set(k, s[k])
			}
		}
	}
	switch path := cmp.Or(s["dbq"], s["defaultdir"], s["datasource"], s["database"]); {
	case is("postgres", "psql"):
		u.Scheme = "postgres"
		pass("sslmode")
	case is("mysql", "maria"):
		u.Scheme = "mysql"
		if mode := strings.ToLower(s["sslmode"]); mode != "" && mode != "disabled" && mode != "preferred" {
			options.Set("tls", "true")
		}
	case is("sql server", "sqloledb", "sqlncli", "msoledbsql"):
		var instance string
		host, port, _ = strings.Cut(strings.TrimPrefix(host, "tcp:"), ",")
		host, instance, _ = strings.Cut(host, `\`)
		u.Scheme = "sqlserver"
		u.Path = "/" + instance
		s["database"] = database
		pass("database", "encrypt", "trustservercertificate")
	case path != "" && is("sqlite", "text", "excel", "microsoft.jet", "microsoft.ace"):
		return path, nil
	}
	if u.Scheme == "" || host == "" {
		return "", errors.New("no ODBC or OLE DB driver is used here, so Source_DSN must name the Driver and the Server or file; " +
			"or give a path, or a URL such as postgres://user@host/database")
	}
	u.Host = host
	u.RawQuery = options.Encode()
	if port != "" {
		u.Host = net.JoinHostPort(host, port)
	}
	return u.String(), nil
}

func login(user, password string) *url.Userinfo {
	switch {
	case password != "":
		return url.UserPassword(user, password)
	case user != "":
		return url.User(user)
	}
	return nil
}
