package input

import "github.com/pivotkit/pivotkit/internal/base/connstring"

// Redact is [connstring.Redact].
func Redact(location string) string { return connstring.Redact(location) }
