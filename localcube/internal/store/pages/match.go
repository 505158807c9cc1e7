package pages

import (
	"bytes"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// Matcher returns the test of a search, for one goroutine.
func Matcher(match olap.Match, text string) func(string) bool {
	if match == olap.Equals {
		return func(s string) bool { return strings.EqualFold(s, text) }
	}
	test := bytes.Contains
	if match == olap.StartsWith {
		test = bytes.HasPrefix
	}
	wanted := rowset.AppendFolded(nil, suggest.AppendUnaccented(nil, text))
	var plain, folded []byte
	return func(s string) bool {
		plain = suggest.AppendUnaccented(plain[:0], s)
		folded = rowset.AppendFolded(folded[:0], plain)
		return test(folded, wanted)
	}
}
