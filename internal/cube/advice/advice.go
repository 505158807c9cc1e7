// Package advice has the parts of errors that tell how to change a definition.
// An error wraps one with %w, so that a program can offer the same setting in
// its own terms.
package advice

import "fmt"

// Read is a setting that says how to read a file.
type Read struct{ Key, Value string }

// Error spells the setting as YAML.
func (r Read) Error() string { return fmt.Sprintf("set `read: {%s: %s}`", r.Key, r.Value) }

// BadRows is a setting that says what becomes of bad rows, with its choices.
type BadRows struct{ Key, Choices string }

// Error names the setting.
func (b BadRows) Error() string {
	return fmt.Sprintf(`set "%s" under "badRows" to %s`, b.Key, b.Choices)
}
