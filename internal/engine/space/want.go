package space

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// Expect notes a member property that the statement reads.
func (r *Reader) Expect(property string) {
	if !slices.Contains(r.expected, property) {
		r.expected = append(r.expected, property)
	}
}

// WantLabels notes the pages that describing a set will read: the names and the
// expected properties of its members and their ancestors.
func (r *Reader) WantLabels(s Set) {
	for _, factor := range s.Factors() {
		if t, members, ok := factor.AsRun(); ok {
			r.wantUpwards(t, members)
			continue
		}
		for k := range factor.Arity() {
			var page Member
			for i := range factor.Len() {
				r.watcher.Check()
				if m := factor.Member(i, k).Base(); m.Tier != page.Tier || m.Ordinal/olap.PageSize != page.Ordinal {
					page = Member{m.Tier, m.Ordinal / olap.PageSize}
					r.wantUpwards(m.Tier, olap.Range{Lo: m.Ordinal, Hi: m.Ordinal + 1})
				}
			}
		}
	}
}

func (r *Reader) wantUpwards(t *Tier, members olap.Range) {
	for t != nil && t.Stored != nil {
		r.Want(t, olap.NameField, members)
		if t.Stored.Captions {
			r.Want(t, olap.CaptionField, members)
		}
		if t.Stored.Namesakes.Overlaps(members) || slices.Contains(r.expected, "MEMBER_KEY") {
			r.Want(t, olap.KeyField, members)
		}
		for i, p := range t.Stored.Properties {
			if slices.ContainsFunc(r.expected, func(name string) bool { return strings.EqualFold(name, p.Name) }) {
				r.Want(t, olap.PropertyField(i), members)
			}
		}
		first := Member{t, members.Lo}.Up()
		last := Member{t, members.Hi - 1}.Up()
		t = first.Tier
		members = olap.Range{Lo: first.Ordinal, Hi: last.Ordinal + 1}
	}
}
