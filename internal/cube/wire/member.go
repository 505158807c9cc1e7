package wire

import "github.com/pivotkit/pivotkit/olap"

// memberSequence returns the layout of members that follow one another in a message.
// Neighbours have the same level and parent, and their names start alike, so each
// text is laid out as a change to that of the member before.
func memberSequence() func(*coder, *olap.Member) {
	previous := &olap.Member{}
	return func(c *coder, m *olap.Member) {
		change(c, &m.UniqueName, previous.UniqueName)
		change(c, &m.Name, previous.Name)
		change(c, &m.Caption, m.Name)
		change(c, &m.Hierarchy, previous.Hierarchy)
		change(c, &m.Level, previous.Level)
		change(c, &m.Parent, previous.Parent)
		signed(c, &m.LevelNumber)
		signed(c, &m.Depth)
		signed(c, &m.Ordinal)
		signed(c, &m.ChildCount)
		unsigned(c, &m.Kind)
		dictionary(c, &m.Properties, value)
		previous = m
	}
}

// maxKept bounds what a change keeps, and so the memory that a byte of a message can stand for.
const maxKept = 126

// change lays out a text by how it differs from another: a 0 if it does not, or else the
// number of bytes that it keeps plus 1, and the rest. "Paris" after "Parma" is 04 02 "is".
func change(c *coder, p *string, from string) {
	if c.reading {
		switch code := c.number(0); {
		case code == 0:
			*p = from
		case code-1 > uint64(min(len(from), maxKept)):
			c.fail("a text keeps too much of another")
		default:
			*p = from[:code-1] + string(c.take(c.number(0)))
		}
		return
	}
	if *p == from {
		c.number(0)
		return
	}
	kept := 0
	for most := min(len(*p), len(from), maxKept); kept < most && (*p)[kept] == from[kept]; {
		kept++
	}
	c.number(uint64(kept) + 1)
	plainText(c, (*p)[kept:])
}
