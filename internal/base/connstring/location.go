package connstring

import (
	"net/url"
	"path/filepath"
	"strings"
)

// SplitLocation returns the scheme of a source's location, in lower case, and the path
// that it names. A bare path has no scheme, and a server's URL no path.
func SplitLocation(location string) (scheme, path string) {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(location, "jdbc:"), ":")
	switch scheme = strings.ToLower(scheme); {
	case rest != "" && (scheme == "file" || scheme == "sqlite" || scheme == "sqlite3"):
		path, _, _ = strings.Cut(strings.TrimPrefix(rest, "//"), "?")
		if unescaped, err := url.PathUnescape(path); err == nil {
			path = unescaped
		}
		if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
			path = drive
		}
		return scheme, path
	case len(scheme) > 1 && strings.HasPrefix(rest, "//") && !strings.ContainsAny(scheme, `/\`): // one letter is a drive
		return scheme, ""
	}
	return "", location
}
