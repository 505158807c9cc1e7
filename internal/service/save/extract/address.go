package extract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// address returns the name by which the server finds a member. That is its
// unique name, but below a gap in a ragged hierarchy Mondrian puts the hidden
// ancestors in that, and then finds the member only without them.
func (h *hierarchy) address(m *olap.Member) string {
	if address, ok := h.addresses[identity(m)]; ok {
		return address
	}
	return m.UniqueName
}

// noteAddress takes a member of Mondrian's and then its visible ancestors, upwards.
func (h *hierarchy) noteAddress(line []*olap.Member) {
	line = slices.DeleteFunc(slices.Clone(line), func(m *olap.Member) bool { return m.UniqueName == h.AllMember })
	if h.ParentChild || len(line) == 0 || len(line) > h.depthOf(line[0]) {
		return
	}
	address := h.UniqueName
	for _, m := range slices.Backward(line) {
		address += "." + syntax.Quote(m.Name)
	}
	h.addresses[identity(line[0])] = address
}

func (n *node) line() (line []*olap.Member) {
	for ; n != nil && n.Member != nil; n = n.parent {
		line = append(line, n.Member)
	}
	return line
}

// search returns a set that finds members by comparing unique names, for when
// their addresses are not known yet.
func (h *hierarchy) search(members []*olap.Member) string {
	tests := make([]string, len(members))
	for i, m := range members {
		tests[i] = h.UniqueName + ".CurrentMember.UniqueName = " + syntax.QuoteString(m.UniqueName)
	}
	return fmt.Sprintf("Filter(%s.Members, %s)", h.UniqueName, strings.Join(tests, " OR "))
}
