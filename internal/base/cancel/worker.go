package cancel

import "github.com/pivotkit/pivotkit/internal/base/turns"

// The former names of what is in package turns.
var (
	Unpaused   = turns.WithoutYield
	WithCancel = turns.WithCancel
	Ask        = turns.Query
)
