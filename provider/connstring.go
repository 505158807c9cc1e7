package provider

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/olap"
)

// ParseConfig reads a path, a URL or a connection string in OLE DB's grammar.
// A path or a URL may be followed by settings, as in "shop.cub;Timeout=5".
// Its errors never show a password.
func ParseConfig(connection string) (Config, error) {
	var config Config
	config.DataSource, connection = cutDataSource(connection)
	if strayPassword(config.DataSource) {
		return Config{}, errStrayPassword
	}
	if err := config.apply(connection, true); err != nil {
		return Config{}, err
	}
	return config, config.liftCredentials()
}

// cutDataSource parts a leading path or URL from the settings after it.
func cutDataSource(connection string) (source, settings string) {
	first, rest, _ := strings.Cut(connection, ";")
	key, _, isPair := strings.Cut(first, "=")
	switch {
	case strings.ContainsAny(connection, "=;") && exists(connection):
		return connection, ""
	case strings.EqualFold(strings.TrimSpace(first), "OLEDB"): // how a workbook marks the kind of string
		return "", rest
	case !isPair || strings.ContainsAny(key, `/\`):
		return strings.TrimSpace(first), rest
	}
	return "", connection
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (c *Config) apply(text string, outermost bool) error {
	pairs, err := connstring.Parse(text)
	if err != nil {
		return badSetting("%v", err)
	}
	// The last value of a key wins, so an earlier one is not even judged.
	known := make([]*setting, len(pairs))
	last := map[*setting]int{}
	settings := c.settings()
	for i, pair := range pairs {
		known[i] = findSetting(settings, pair.Key)
		if _, seen := last[known[i]]; !seen || !sameKey(pair.Key, "Provider") {
			last[known[i]] = i
		}
	}
	for i, pair := range pairs {
		s := known[i]
		switch {
		case outermost && sameKey(pair.Key, "Extended Properties"):
			err = c.apply(pair.Value, false)
		case s != nil && !s.secret && s.keys[0] != "InsertInto" && strayPassword(pair.Value):
			err = errStrayPassword
		case s == nil && isIgnored(pair.Key):
		case s == nil:
			err = unknownKey(pair.Key, settings, i > 0 && known[i-1] != nil && known[i-1].secret)
		case last[s] == i:
			if err = s.set(pair.Value); err != nil {
				err = fmt.Errorf("connection string: %s: %w", s.keys[0], err)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errStrayPassword = badSetting(`connection string: put ";" between the pairs, also before the password`)

// strayPassword reports whether a value has swallowed the pair after it, and so
// would show a password in errors and logs.
func strayPassword(value string) bool {
	words := strings.FieldsFunc(strings.ReplaceAll(value, "=", " = "), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for i := 2; i < len(words); i++ {
		if words[i] == "=" && oneOf(words[i-1], []string{"Password", "PWD", "Token"}) {
			return true
		}
	}
	return false
}

func badSetting(format string, args ...any) *Error {
	return &Error{Kind: olap.ErrBadRequest, Message: fmt.Sprintf(format, args...)}
}

func unknownKey(key string, settings []setting, afterSecret bool) error {
	keys := slices.Clone(ignoredKeys)
	for _, s := range slices.Backward(settings) {
		keys = append(slices.Clone(s.keys), keys...)
	}
	err := badSetting("connection string: unknown key %q", key)
	err.Suggestion = suggest.Nearest(key, slices.Values(keys))
	if afterSecret {
		err.Message = `connection string: unknown key after the password (quote a password that holds ";")`
	}
	return err
}

// sameKey compares keys, ignoring case, spaces and underscores.
func sameKey(a, b string) bool {
	for {
		a = strings.TrimLeft(a, " _")
		b = strings.TrimLeft(b, " _")
		if a == "" || b == "" || !strings.EqualFold(a[:1], b[:1]) {
			return a == b
		}
		a = a[1:]
		b = b[1:]
	}
}

func findSetting(settings []setting, key string) *setting {
	for i, s := range settings {
		if slices.ContainsFunc(s.keys, func(k string) bool { return sameKey(k, key) }) {
			return &settings[i]
		}
	}
	return nil
}

func isIgnored(key string) bool {
	return slices.ContainsFunc(ignoredKeys, func(k string) bool { return sameKey(k, key) })
}

// liftCredentials moves a user and password out of a server's URL, which errors show.
func (c *Config) liftCredentials() error {
	if kind := kindOfServer(c.DataSource); kind == noServer {
		return nil
	}
	address, err := url.Parse(c.DataSource)
	if err != nil || address.Host == "" || strings.Contains(address.Path+address.RawQuery+address.Fragment, "@") {
		return badSetting(
			"the server's URL is malformed; write ws://HOST:PORT/sync or http://HOST:PORT/xmla, and give a password as Password=...")
	}
	if user := address.User; user != nil {
		if c.User == "" {
			c.User = user.Username()
		}
		if c.Password == "" {
			c.Password, _ = user.Password()
		}
		address.User = nil
		c.DataSource = address.String()
	}
	return nil
}

// String returns the settings as a connection string, without passwords and tokens.
func (c Config) String() string {
	c.DataSource = withoutCredentials(c.DataSource)
	var pairs []connstring.Pair
	for _, s := range c.settings() {
		if value := s.get(); value != "" && !s.secret {
			pairs = append(pairs, connstring.Pair{Key: s.keys[0], Value: value})
		}
	}
	return connstring.Format(pairs)
}

// withoutCredentials drops the parts of a URL that may hold a password.
func withoutCredentials(source string) string {
	scheme, rest, isURL := strings.Cut(source, "://")
	if !isURL {
		return source
	}
	rest, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
	return scheme + "://" + rest
}

var errNoDataSource = errors.New("no Data Source: name a cube file, a data file or a server's URL")
