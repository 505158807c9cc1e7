package eval

import (
	"fmt"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// listed is how many members or alternatives a description spells out.
const listed = 6

// DescribeFilter puts a filter into words, such as "[Geo].[City] in {Oslo, Rome}".
func (e *Eval) DescribeFilter(f olap.Filter) string {
	switch {
	case f.Everything():
		return ""
	case f.Nothing():
		return "nothing"
	}
	var alternatives []string
	for i, p := range f.Products() {
		if i == listed {
			alternatives = append(alternatives, fmt.Sprintf("%d more", len(f.Products())-i))
			break
		}
		terms := make([]string, len(p))
		for k, term := range p {
			terms[k] = e.describeTerm(term)
		}
		alternatives = append(alternatives, strings.Join(terms, " and "))
	}
	return strings.Join(alternatives, "; or ")
}

func (e *Eval) describeTerm(term olap.Term) string {
	t := e.Cube.Tier(term.Level)
	var names []string
	for ordinal := range term.Members.All() {
		if len(names) == listed {
			names = append(names, fmt.Sprintf("%d more", term.Members.Len()-listed))
			break
		}
		names = append(names, e.Reader.Name(space.Member{Tier: t, Ordinal: ordinal}))
	}
	return t.Level.UniqueName + " in {" + strings.Join(names, ", ") + "}"
}

// DescribeNode returns one line for a node of a bound tree.
func (e *Eval) DescribeNode(n *Node) string {
	text := n.Text
	if m, ok := n.ConstantMember(); ok && !m.IsNull() {
		text = e.Reader.UniqueName(m)
	} else if n.Func != nil {
		text = n.Func.Name
	}
	return text
}
