package segment

// Input is what a measure aggregates: a column of the facts or, for a count of them all, none.
type Input struct {
	Column    int // a value column; under Count and DistinctCount, also a key column
	EveryFact bool
}

// storedEveryFact is the column number that the file format gives to a count of all facts.
const storedEveryFact = -1

// Stored returns the number that a file has for the input, in its catalog and in the hashes there.
func (in Input) Stored() int {
	if in.EveryFact {
		return storedEveryFact
	}
	return in.Column
}

// ParseInput undoes [Input.Stored].
func ParseInput(stored int) Input {
	if stored == storedEveryFact {
		return Input{EveryFact: true}
	}
	return Input{Column: stored}
}
