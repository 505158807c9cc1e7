// Package samefile keeps a command from writing over its own input.
package samefile

import (
	"os"
	"slices"
)

// Among reports whether path names an existing file that one of the others names too.
func Among(path string, others ...string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(others, func(other string) bool {
		otherInfo, err := os.Stat(other)
		return err == nil && os.SameFile(info, otherInfo)
	})
}
