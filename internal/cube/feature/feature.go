// Package feature lets releases of different ages share files and servers.
//
// A later release adds two kinds of thing. A field that no answer depends on, such
// as a translated caption, is passed over by a program that does not know it. A
// feature is anything that such a program would misread, such as a measure that
// converts currencies. A file and a server list by name the features that they use,
// and a program refuses one that is not in its own table.
package feature

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// Content is what a file holds, or a server shows to one client.
type Content struct {
	Schema          *olap.Schema
	FactsInDatabase bool // some partition leaves its facts there
	SavedCopy       bool // it is a file that has an origin in place of sources
	KeyAliases      bool // it is a file in which some keys stand for another spelling
}

type feature struct {
	name        string // as files and servers have it; it never changes
	writersOnly bool   // a program that only reads can do without it
	usedBy      func(Content) bool
}

// known is every feature that this release has.
var known = []feature{
	{name: "many-to-many", usedBy: func(c Content) bool {
		return slices.ContainsFunc(c.Schema.Groups, func(g olap.MeasureGroup) bool {
			return slices.ContainsFunc(g.Links, func(l olap.Link) bool { return l.ManyToMany })
		})
	}},
	{name: "parent-child", usedBy: func(c Content) bool {
		return slices.ContainsFunc(c.Schema.Hierarchies, func(h olap.Hierarchy) bool { return h.ParentChild })
	}},
	{name: "semi-additive", usedBy: func(c Content) bool {
		return slices.ContainsFunc(c.Schema.Measures, func(m olap.Measure) bool { return m.OverTime != olap.Additive })
	}},
	{name: "repetition", usedBy: func(c Content) bool {
		return slices.ContainsFunc(c.Schema.Groups, func(g olap.MeasureGroup) bool { return g.Repeats != olap.AsDialect })
	}},
	{name: "script", usedBy: func(c Content) bool {
		return slices.ContainsFunc(c.Schema.Cubes, func(cube olap.Cube) bool { return cube.Script != "" })
	}},
	{name: "subset", usedBy: func(c Content) bool {
		return slices.ContainsFunc(c.Schema.Hierarchies, func(h olap.Hierarchy) bool { return h.Cut != olap.Cut{} }) ||
			slices.ContainsFunc(c.Schema.Levels, func(l olap.Level) bool { return !reflect.ValueOf(l.Omissions).IsZero() })
	}},
	{name: "roles", usedBy: func(c Content) bool { return len(c.Schema.Roles) > 0 }},
	{name: "facts-in-database", usedBy: func(c Content) bool { return c.FactsInDatabase }},
	{name: "saved-copy", writersOnly: true, usedBy: func(c Content) bool { return c.SavedCopy }},
	{name: "key-aliases", writersOnly: true, usedBy: func(c Content) bool { return c.KeyAliases }},
}

// Required names the features that a program must have.
type Required struct {
	Read  []string `json:"read,omitempty"`  // to answer queries
	Write []string `json:"write,omitempty"` // besides those, to change a file
}

// Of returns the features that some content uses.
func Of(c Content) (r Required) {
	for _, f := range known {
		switch {
		case !f.usedBy(c):
		case f.writersOnly:
			r.Write = append(r.Write, f.name)
		default:
			r.Read = append(r.Read, f.name)
		}
	}
	return r
}

// Unknown returns those of some features that this release does not have.
func Unknown(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(known, func(f feature) bool { return f.name == name })
	})
}

// Check returns an [olap.ErrUnsupported] unless this release has all of some
// features. Its message starts with the user of them, such as "the file".
func Check(user string, names []string) error {
	unknown := Unknown(names)
	if len(unknown) == 0 {
		return nil
	}
	return errs.New(olap.ErrUnsupported, "%s needs %s, which this release of pivotkit does not have: upgrade it",
		user, List("feature", unknown))
}

// List writes names for a message, as in `the features "a", "b"`. They come from a
// file or a peer, so it quotes them, and cuts what is too long.
func List(noun string, names []string) string {
	const mostNames = 10
	var quoted []string
	for _, name := range names[:min(len(names), mostNames)] {
		quoted = append(quoted, fmt.Sprintf("%.100q", name))
	}
	if len(names) > mostNames {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-mostNames))
	}
	if len(names) > 1 {
		noun += "s"
	}
	return "the " + noun + " " + strings.Join(quoted, ", ")
}
