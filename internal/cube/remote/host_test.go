package remote

import (
	"strings"
	"testing"
)

func TestListsOfAnyLengthHaveOneWording(t *testing.T) {
	words := func(measure string, shops int) uint64 {
		return ShapeOf(0, "SELECT "+measure+" ON 0 FROM Sales WHERE {Shop.[1]"+strings.Repeat(", Shop.[22]", shops)+"}").Words
	}
	for shops := range 100 {
		if words("Units", shops) != words("Units", 0) {
			t.Errorf("%d more shops change the wording", shops)
		}
	}
	if words("Units", 0) == words("Customers", 0) {
		t.Error("another measure does not change the wording")
	}
}
