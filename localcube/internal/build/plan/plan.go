// Package plan decides what processing must read, keep, drop and aggregate, and
// why. It goes by the definition, the stored catalog and ledger, the commands and
// what the sources say about themselves: fingerprints, versions and checksums. It
// loads no row. Package process explains the words, and has an example.
//
// Its decisions are [Step] values, which nothing changes once they are made. A
// run executes those very steps, and a dry run executes all but those that read
// facts. Both get the same [Plan], up to the steps that are marked as deferred.
package plan

import (
	"fmt"
	"strings"
)

// Step is one decision. The types in steps.go are all there are.
type Step interface {
	// String has a line for each thing that the step does, or is empty for mere bookkeeping.
	String() string
}

// Plan is the steps of some transactions. Those of different objects may run at
// the same time, and are listed in the order of the definition.
type Plan []Entry

// Entry is a step in its plan.
type Entry struct {
	Step Step
	// Deferred says that the step could be decided only after some facts were read.
	// A dry run reads none, so there it is a forecast, and others may be missing.
	Deferred bool
}

// Lines has one for each thing to do. Those that are deferred start with "then".
func (p Plan) Lines() (lines []string) {
	for _, e := range p {
		for text := range strings.Lines(e.Step.String()) {
			if e.Deferred {
				text = "then " + text
			}
			lines = append(lines, strings.TrimSuffix(text, "\n"))
		}
	}
	return lines
}

// line writes what a step does, and why if that is not "".
func line(why, format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	if why != "" {
		text += ": " + why
	}
	return strings.ReplaceAll(text, "\n", " ")
}
