package members

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

func checkRanks(t *testing.T, c *rowset.Column, want func(a, b int) int) {
	t.Helper()
	r, err := rank(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	for a := range c.Len() {
		for b := range a {
			if got := cmp.Compare(r.of[a], r.of[b]); got != want(a, b) {
				t.Fatalf("%q against %q is %d, not %d", c.Value(a), c.Value(b), got, want(a, b))
			}
		}
	}
}

func TestTextRanksAsTheCollatorSays(t *testing.T) {
	collator := collate.New(language.Und)
	for _, letters := range []string{"aA", "ab B-", asciiOrder + "ABZ", "aAáÄ\u0301\u200bß中 \x01"} {
		r := rand.New(rand.NewPCG(1, 1))
		alphabet := []rune(letters)
		c := &rowset.Column{Kind: rowset.Kind{Type: olap.Text}}
		for c.AddNull(); c.Len() < 300; {
			text := strings.Repeat("Shop ", r.IntN(4))
			for range r.IntN(5) {
				text += string(alphabet[r.IntN(len(alphabet))])
			}
			c.AddText([]byte(text))
		}
		keys := make([]string, c.Len())
		for row := range keys {
			keys[row] = string(collator.Key(&collate.Buffer{}, c.Text(row)))
		}
		checkRanks(t, c, func(a, b int) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), c.Compare(a, b)) })
	}
}

func TestNumbersRankAfterNull(t *testing.T) {
	c := &rowset.Column{Kind: rowset.Kind{Type: olap.Integer}, Ints: []int64{3, math.MaxInt64, 0, -1, math.MinInt64, 3}}
	checkRanks(t, c, c.Compare)
	c.AddNull()
	checkRanks(t, c, c.Compare)
}
