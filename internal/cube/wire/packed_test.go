package wire

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

// someMembers have names that share nothing, a part, half a character, and more than a change keeps.
func someMembers(n int) (members []*olap.Member) {
	for i := range n {
		name := []string{"", "é", "è", "Parma", "Paris", strings.Repeat("long ", 60)}[i%6] + fmt.Sprint(i/4)
		parent := strings.Repeat("[Geo].", i/20*15)
		members = append(members, &olap.Member{
			UniqueName: parent + name, Name: name, Caption: name[:len(name)-i%2], Parent: parent, Ordinal: i,
		})
	}
	return members
}

func TestEveryPageOfAMemberList(t *testing.T) {
	members := someMembers(2*blockSize + 5)
	list, err := NewMemberList(t.Context(), "v", members)
	if err := errors.Join(err, list.Check()); err != nil {
		t.Fatal(err)
	}
	for from := range members {
		for to := from + 1; to <= len(members); to += 7 {
			if got, err := list.AppendTo(t.Context(), nil, from, to); err != nil || !reflect.DeepEqual(got, members[from:to]) {
				t.Fatalf("the members from %d to %d come back otherwise: %v", from, to, err)
			}
		}
	}
	list.Count++
	if _, err := list.AppendTo(t.Context(), nil, 0, list.Count); !errors.Is(err, ErrMalformed) {
		t.Errorf("with a member too few: %v", err)
	}
	list.Count += blockSize
	if err := list.Check(); !errors.Is(err, ErrMalformed) {
		t.Errorf("with a block too few: %v", err)
	}
}

// This is the example in docs/internals/protocol.md.
func TestAChangeByHand(t *testing.T) {
	var c coder
	change(&c, new("Paris"), "Parma")
	if got := string(c.data); got != "\x04\x02is" {
		t.Errorf("got %q", got)
	}
	c.reading = true
	change(&c, new(string), "Pa")
	if !errors.Is(c.err, ErrMalformed) {
		t.Errorf("keeping 3 bytes of 2: %v", c.err)
	}
}

func TestDecodeWithinALimitOfCells(t *testing.T) {
	row := []olap.Value{olap.TextValue("a"), olap.TextValue("b"), olap.TextValue("a")}
	for name, sent := range map[string]*Result{
		"cells":  {Cells: make([]olap.Cell, 6)},
		"tuples": {Axes: []olap.Axis{{Tuples: make([]olap.Tuple, 6)}}},
		"values": {Table: &olap.Table{Columns: make([]olap.Column, 3), Rows: [][]olap.Value{row, row}}},
	} {
		data := Append(nil, sent)
		got := &Result{}
		if err := DecodeWithin(t.Context(), data, got, 6); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("6 %s come back as %+v: %v", name, got, err)
		}
		if err := DecodeWithin(t.Context(), data, &Result{}, 5); !errors.Is(err, olap.ErrLimit) {
			t.Errorf("6 %s with a limit of 5: %v", name, err)
		}
	}
}
