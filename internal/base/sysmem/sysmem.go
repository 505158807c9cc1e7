// Package sysmem is the former home of memory.Percent.
package sysmem

import "github.com/pivotkit/pivotkit/internal/base/memory"

// Percent is [memory.Percent].
func Percent(percent int) int64 { return memory.Percent(percent) }
