package flatten

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// MostListed is how many tuples of a filter are named.
const MostListed = 50

// Listing returns a line such as "Paris / Tea, Oslo / Tea, and 3 more", given the first tuples of so many.
func Listing(first []olap.Tuple, count int) string {
	if count == 0 {
		return "an empty set"
	}
	names := make([]string, len(first))
	for i, tuple := range first {
		captions := make([]string, len(tuple))
		for k, member := range tuple {
			captions[k] = cmp.Or(member.Caption, member.Name)
		}
		names[i] = strings.Join(captions, " / ")
	}
	if count > len(first) {
		names = append(names, fmt.Sprintf("and %d more", count-len(first)))
	}
	return strings.Join(names, ", ")
}
