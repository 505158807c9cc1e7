package safefile

import (
	"os"
	"slices"
)

// IsAmong reports whether path names an existing file that one of the others names too.
func IsAmong(path string, others ...string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(others, func(other string) bool {
		otherInfo, err := os.Stat(other)
		return err == nil && os.SameFile(info, otherInfo)
	})
}
