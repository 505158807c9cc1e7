package connstring

import (
	"net/url"
	"regexp"
	"strings"
)

// Redact returns a location without its password, to show or to store.
func Redact(location string) string {
	if scheme, rest, ok := strings.Cut(location, "://"); ok {
		rest = dropSecrets(rest)
		if at := strings.LastIndexByte(rest, '@'); at >= 0 && !strings.HasPrefix(rest, "/") && !inQuery(rest, at) {
			user, _, _ := strings.Cut(rest[:at], ":")
			rest = user + rest[at:]
		} else if first := strings.IndexByte(rest, '@'); first >= 0 && first < at {
			return Redact(scheme+"://"+rest[:at]) + rest[at:]
		}
		return scheme + "://" + rest
	}
	return dropSecrets(driverLogin.ReplaceAllString(location, "$1$2"))
}

// driverLogin matches the user:password@tcp(host)/database of MySQL's driver.
var driverLogin = regexp.MustCompile(`^([^:/\\]{2,}):.*(@(?:\w+\(|/))`)

// inQuery reports whether a place lies in the value of a parameter that follows a path.
func inQuery(rest string, at int) bool {
	path, query, _ := strings.Cut(rest[:at], "?")
	return strings.Contains(path, "/") && strings.Contains(query, "=")
}

// dropSecrets removes the key=value pairs that hold a secret.
func dropSecrets(text string) string {
	var kept strings.Builder
	for text != "" {
		end := strings.IndexAny(text, "?&; ") + 1
		if end == 0 {
			end = len(text)
		}
		key, _, isPair := strings.Cut(text[:end], "=")
		if !isPair || !isSecretKey(key) {
			kept.WriteString(text[:end])
		} else if end = strings.IndexAny(text, "&;") + 1; end == 0 {
			return strings.TrimRight(kept.String(), "?&; ")
		}
		text = text[end:]
	}
	return kept.String()
}

func isSecretKey(key string) bool {
	switch strings.ToLower(key) {
	case "password", "pwd", "passwd", "sslpassword", "accesstoken", "access_token", "token", "secret":
		return true
	}
	return false
}

// Secrets returns the passwords and tokens in a URL, both as they are written there and unescaped.
func Secrets(u *url.URL) []string {
	var secrets []string
	if password, _ := u.User.Password(); password != "" {
		_, escaped, _ := strings.Cut(u.User.String(), ":")
		secrets = append(secrets, password, escaped)
	}
	for key, values := range u.Query() {
		if isSecretKey(key) && values[0] != "" {
			secrets = append(secrets, values[0], url.QueryEscape(values[0]))
		}
	}
	return secrets
}
