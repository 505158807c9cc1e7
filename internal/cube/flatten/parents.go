package flatten

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

const (
	// manyParents is how many are worth listing their level for. Each look-up may be a request to a server.
	manyParents = 64
	// listedForEach is about how many members a list gives in the time of one look-up in a file.
	listedForEach = 32
)

// parentFinder finds some members by their unique names.
type parentFinder struct {
	cube   string
	lookUp Members
	wanted int // how many it will be asked for

	levels []string // those that it has listed
	listed map[string]*olap.Member
}

// find returns a member, with or without its ancestors. It returns none for one that is hidden, as a ragged tree's parent may be.
func (f *parentFinder) find(ctx context.Context, name string) ([]*olap.Member, error) {
	if m := f.listed[name]; m != nil {
		return []*olap.Member{m}, nil
	}
	found, err := f.lookUp(ctx, olap.MemberQuery{Cube: f.cube, Of: name, Relatives: olap.Self | olap.Ancestors})
	if errors.Is(err, olap.ErrUnknownName) && !errors.Is(err, olap.ErrOffline) {
		return nil, nil
	}
	if len(found) > 0 && f.wanted >= manyParents {
		f.list(ctx, found[len(found)-1].Level)
	}
	return found, err
}

func (f *parentFinder) list(ctx context.Context, level string) {
	if slices.Contains(f.levels, level) {
		return
	}
	f.levels = append(f.levels, level)
	// If this fails, the members are looked up one by one, which tells of any failure that matters.
	members, _ := f.lookUp(ctx, olap.MemberQuery{Cube: f.cube, Of: level, Limit: listedForEach * f.wanted})
	for _, m := range members {
		f.listed[m.UniqueName] = cmp.Or(f.listed[m.UniqueName], m)
	}
}
