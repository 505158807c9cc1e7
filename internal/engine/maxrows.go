package engine

import (
	"fmt"

	"github.com/pivotkit/pivotkit/olap"
)

// MaxRows is the MAXROWS of a drill-through, or 0 if it has none and is bounded by the default.
type MaxRows int

const defaultFactRows = 10_000

// ToFetch returns how many facts to ask for. Under the default that is one more
// than will be listed, which shows whether there are more.
func (m MaxRows) ToFetch() int {
	if m > 0 {
		return int(m)
	}
	return defaultFactRows + 1
}

// Cut returns the facts to list of those that were fetched, with a warning if the default has left some out.
func (m MaxRows) Cut(facts [][]olap.Value) (listed [][]olap.Value, warning string) {
	switch {
	case m > 0:
		return facts[:min(int(m), len(facts))], ""
	case len(facts) > defaultFactRows:
		return facts[:defaultFactRows], fmt.Sprintf("only the first %d facts are listed; ask for more with MAXROWS", defaultFactRows)
	}
	return facts, ""
}
