package space

import "context"

// Meter accounts for an operation that passes over a set. It ends the operation
// by a panic if the statement is cancelled, or may not have the memory.
type Meter interface {
	Context() context.Context
	AbortOn(err error)
	Check()
	Step(work int)
	Reserve(bytes int64)
}

// tick reports the work of a loop that has come to its i-th turn, a batch at a time.
func tick(meter Meter, i int) {
	const batch = 1024
	if i%batch == batch-1 {
		meter.Step(batch)
	}
}
