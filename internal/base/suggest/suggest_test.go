package suggest

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"Oslo", "Bergen", "Unit Sales", "Unit Cost", "Zürich", "Descendants", "CA"}
	for name, want := range map[string]string{
		"Olso": "Oslo", "OSLO": "Oslo", "Bergn": "Bergen", "unit sale": "Unit Sales", "UnitCost": "Unit Cost",
		"Zurich": "Zürich", "Descend": "Descendants", "Decendents": "Descendants",
		"Paris": "", "X": "", "": "", strings.Repeat("Oslo", 100): "",
	} {
		if got := Nearest(name, slices.Values(names)); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
