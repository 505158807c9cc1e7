package errs

import "fmt"

// ReadAdvice is a setting that says how to read a file. An error wraps advice
// with %w, so that a program can offer the same setting in its own terms.
type ReadAdvice struct{ Key, Value string }

// Error spells the setting as YAML.
func (r ReadAdvice) Error() string { return fmt.Sprintf("set `read: {%s: %s}`", r.Key, r.Value) }

// BadRowsAdvice is a setting that says what becomes of bad rows, with its choices.
type BadRowsAdvice struct{ Key, Choices string }

// Error names the setting.
func (b BadRowsAdvice) Error() string {
	return fmt.Sprintf(`set "%s" under "badRows" to %s`, b.Key, b.Choices)
}
