package save

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/olap"
)

// Refresh brings a saved file up to date. It reads from the origin the members,
// and the facts of those partitions that the file may not have right.
func (j *Job) Refresh(ctx context.Context) (report *Report, err error) {
	selection, err := ReadSelection(j.Path)
	if err != nil {
		return nil, err
	}
	view, err := j.cut(ctx, &selection)
	if err != nil {
		return nil, err
	}
	err = WithFile(ctx, j.Path, func(file olap.Snapshot) error {
		p := &planner{transfer: &transfer{Snapshot: view, kept: map[partition]bool{}}, causes: map[partition]string{}}
		if err := p.plan(ctx, file); err != nil {
			return err
		}
		if report, err = j.write(ctx, p.transfer, &selection, view); err != nil {
			return err
		}
		return WithFile(context.WithoutCancel(ctx), j.Path, func(written olap.Snapshot) error {
			report.Changes = append(p.changes, p.partitionChanges(file, written)...)
			return nil
		})
	})
	if errors.Is(err, olap.ErrDamaged) && report == nil {
		if report, err = j.write(ctx, &transfer{Snapshot: view}, &selection, view); err == nil {
			report.Changes = []string{"the file was damaged, so all of it was read again"}
		}
	}
	return report, err
}

// planner decides which partitions a transfer takes from the earlier file.
type planner struct {
	*transfer
	changes []string
	causes  map[partition]string // for the partitions that move though their own facts are unchanged
}

func (p *planner) plan(ctx context.Context, file olap.Snapshot) (err error) {
	before := file.Version()
	now := p.Version()
	if before.Database != now.Database || !sameObjects(file, p.Snapshot) {
		p.changes = append(p.changes, "the origin was built anew or has other objects, so all of it was read again")
		return nil
	}
	if before.Schema != now.Schema {
		p.changes = append(p.changes, "the definition changed")
	}
	if p.earlier, err = match(ctx, file, p.Snapshot); err != nil {
		return err
	}
	for d := range olap.DimensionID(len(now.Dimensions)) {
		if p.earlier.differs(d) {
			p.changes = append(p.changes, p.dimensionChange(d))
		}
	}
	for g := range olap.GroupID(len(now.Partitions)) {
		for _, current := range now.Partitions[g] {
			if slices.ContainsFunc(before.Partitions[g], func(saved olap.Partition) bool {
				return saved.Name == current.Name &&
					saved.Stamp == current.Stamp
			}) {
				p.kept[partition{g, current.Name}] = true
			}
		}
		for _, link := range p.Schema().Groups[g].Links {
			if err := p.followDimension(ctx, g, link); err != nil {
				return err
			}
		}
	}
	return nil
}

// followDimension moves the partitions of a group in which a change to a
// dimension may have put facts under other members, or into the selection.
func (p *planner) followDimension(ctx context.Context, g olap.GroupID, link olap.Link) error {
	if !p.earlier.differs(link.Dimension) {
		return nil
	}
	s := p.Schema()
	branches := survey.Branches(s, g, link.Dimension)
	var lost, added olap.Filter // as they are, they admit every fact
	if !link.ManyToMany && anchored(s, branches) {
		var err error
		if lost, added, err = p.unmatchedRows(ctx, branches); err != nil {
			return err
		}
	}
	for part := range maps.Clone(p.kept) {
		if part.group != g {
			continue
		}
		moves, err := hasFacts(ctx, p.earlier.file, part, lost)
		if err == nil && !moves {
			moves, err = hasFacts(ctx, p.Snapshot, part, added)
		}
		if err != nil {
			return err
		}
		if moves {
			delete(p.kept, part)
			p.causes[part] = ", because " + s.Dimensions[link.Dimension].Name + " changed"
		}
	}
	return nil
}

// anchored reports whether the members that a fact lies under follow from those
// among them whose keys it holds. If so, it lies under the same members for as
// long as the dimension has them together.
func anchored(s *olap.Schema, branches [][]olap.LevelID) bool {
	levels := slices.Concat(branches...)
	attributes := s.Dimensions[s.DimensionOf(levels[0])].Attributes
	settled := make([]bool, len(attributes))
	for _, l := range levels {
		if own := s.Levels[l].Attribute; attributes[own].Anchored {
			for _, a := range append(slices.Clip(attributes[own].Determines), own) {
				settled[a] = true
			}
		}
	}
	return !slices.ContainsFunc(levels, func(l olap.LevelID) bool { return !settled[s.Levels[l].Attribute] })
}

func hasFacts(ctx context.Context, from olap.Snapshot, part partition, filter olap.Filter) (bool, error) {
	if filter.Nothing() {
		return false, nil
	}
	for chunk, err := range from.Facts(ctx, olap.FactRequest{Group: part.group, Partition: part.name, Filter: filter, Limit: 1}) {
		if err != nil || chunk.Rows > 0 {
			return true, err
		}
	}
	return false, nil
}

// unmatchedRows returns filters for the rows that only the file has, and for those that only the view has.
func (p *planner) unmatchedRows(ctx context.Context, branches [][]olap.LevelID) (lost, added olap.Filter, err error) {
	saved, err := survey.ReadRows(ctx, p.earlier.file, branches, olap.Filter{})
	if err != nil {
		return lost, added, err
	}
	current, err := survey.ReadRows(ctx, p.Snapshot, branches, olap.Filter{})
	if err != nil {
		return lost, added, err
	}
	ends := survey.Ends(p.Schema(), branches)
	renumbered := &survey.Rows{Len: saved.Len, Of: map[olap.LevelID][]uint32{}}
	for _, l := range ends {
		renumbered.Of[l] = p.earlier.inView(l, saved.Of[l])
	}
	a := rowKeys(renumbered, ends)
	b := rowKeys(current, ends)
	return filterOf(saved, branches, absent(a, b)), filterOf(current, branches, absent(b, a)), nil
}

func rowKeys(rows *survey.Rows, levels []olap.LevelID) []string {
	keys := make([]string, rows.Len)
	var key []byte
	for row := range keys {
		key = key[:0]
		for _, l := range levels {
			key = binary.LittleEndian.AppendUint32(key, rows.Of[l][row])
		}
		keys[row] = string(key)
	}
	return keys
}

// absent lists the indexes of the keys that others lacks.
func absent(keys, others []string) (indexes []int) {
	has := make(map[string]bool, len(others))
	for _, key := range others {
		has[key] = true
	}
	for i, key := range keys {
		if !has[key] {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// exactRows is the most rows that get a product each in a filter.
const exactRows = 512

// filterOf returns a filter that admits some rows. If they are many it admits others too.
func filterOf(rows *survey.Rows, branches [][]olap.LevelID, indexes []int) olap.Filter {
	var filter olap.Filter
	products := make([]olap.Product, len(indexes))
	under := make([]olap.Product, len(indexes))
	for _, levels := range branches {
		for i, row := range indexes {
			under[i] = nil // a row that has no member here is admitted only if all are
			for _, l := range slices.Backward(levels) {
				if member := rows.Of[l][row]; member != olap.None {
					under[i] = olap.Product{{Level: l, Members: olap.SetOf(member)}}
					break
				}
			}
			products[i] = append(products[i], under[i]...)
		}
		filter = filter.And(olap.AnyOf(under...))
	}
	if len(products) <= exactRows {
		return olap.AnyOf(products...)
	}
	return filter
}

func (p *planner) dimensionChange(d olap.DimensionID) string {
	s := p.Schema()
	var added, removed int
	for _, l := range survey.Levels(s, d) {
		counterparts := p.earlier.counterparts[l]
		matched := len(slices.DeleteFunc(slices.Clone(counterparts), func(member uint32) bool { return member == gone }))
		added += int(s.Levels[l].Count) - matched
		removed += len(counterparts) - matched
	}
	if added+removed == 0 {
		return fmt.Sprintf("dimension %s changed", s.Dimensions[d].Name)
	}
	return fmt.Sprintf("dimension %s changed: %s added, %d removed", s.Dimensions[d].Name, counted(int64(added), "member"), removed)
}

func (p *planner) partitionChanges(before, after olap.Snapshot) (changes []string) {
	if p.earlier == nil {
		return nil
	}
	for g, group := range after.Schema().Groups {
		had := map[string]int64{}
		for _, old := range before.Version().Partitions[g] {
			had[old.Name] = old.Rows
		}
		for _, now := range after.Version().Partitions[g] {
			part := partition{olap.GroupID(g), now.Name}
			name := "partition " + group.Name + "/" + now.Name
			if rows, ok := had[now.Name]; !ok {
				changes = append(changes, fmt.Sprintf("%s is new: %s", name, counted(now.Rows, "fact")))
			} else if !p.kept[part] {
				changes = append(changes, fmt.Sprintf("%s was read again%s: %s in place of %d",
					name, p.causes[part], counted(now.Rows, "fact"), rows))
			}
			delete(had, now.Name)
		}
		for _, name := range slices.Sorted(maps.Keys(had)) {
			changes = append(changes, fmt.Sprintf("partition %s/%s is gone: it had %s", group.Name, name, counted(had[name], "fact")))
		}
	}
	return changes
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
