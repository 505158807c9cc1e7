package pushdown

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// Bounds on the map from keys to classes. A database tries the branches of a
// CASE one by one, and Trino takes statements of a million characters.
const (
	mostBranches   = 200
	mostCaseBytes  = 32 << 10
	mostTableBytes = 256 << 10
)

// The bytes that the entries of a look-up table are written in. All zeros
// stands for a key that the file does not know.
const (
	firstDigit = '0'
	base       = 'Z' - firstDigit + 1
)

// keyPlan is how one key column goes to the database, and comes back.
type keyPlan struct {
	*classes
	key
	column     int
	fields     []*input.LiveField
	conditions []string
	// constant says that the conditions leave one class. Otherwise class is SQL
	// for a key's class plus one, or "" if the key itself is to come back.
	constant bool
	class    string
	// splitsCells says that the facts of a cell may come back as several rows.
	splitsCells bool
	spellings   *rowset.LooseIndex // of the respellable keys, once an orphan has come
}

// grouping says which key columns may come back as classes.
type grouping uint8

const (
	noClasses   grouping = iota // for single facts, where there is nothing to gain
	someClasses                 // those that reject no facts
	allClasses
)

// planKeys plans the columns that a request needs.
func (p *partition) planKeys(
	ctx context.Context, group olap.GroupID, grain []olap.LevelID, filter olap.Filter, by grouping,
) ([]*keyPlan, error) {
	var plans []*keyPlan
	for column, key := range p.Keys {
		c, err := p.classify(ctx, group, column, grain, filter)
		if err != nil {
			return nil, err
		} else if c == nil {
			continue
		}
		k := &keyPlan{classes: c, key: key, column: column}
		for _, i := range key.Fields {
			k.fields = append(k.fields, &p.Facts.Fields[i])
		}
		exact := k.restrict(ctx, p.Facts.Dialect)
		k.constant = exact && len(c.samples) == 1
		grouped := by == allClasses || by == someClasses && (!key.Optional || c.filtered)
		if !k.constant && grouped && len(k.fields) == 1 && len(c.ids) > 0 && len(c.respellable) == 0 {
			k.class = k.mapToClasses(ctx, p.Facts.Dialect)
		}
		k.splitsCells = !c.pure || !k.constant && k.class == "" && len(c.samples) < len(c.ids)
		plans = append(plans, k)
	}
	return plans, ctx.Err()
}

// restrict sets the conditions, and reports whether they admit just the ids.
func (k *keyPlan) restrict(ctx context.Context, d dialect.Dialect) (exact bool) {
	if !k.filtered {
		if len(k.others) > 0 && len(k.fields) == 1 {
			k.admitOrphans(ctx, d)
		}
		return false
	}
	if len(k.respellable) > 0 {
		k.admitSpellings(ctx, d)
		return false
	}
	if len(k.ids) == 0 {
		k.conditions = []string{"1 = 0"}
		return true
	}
	for i, f := range k.fields {
		var condition string
		if condition, exact = among(ctx, d, f, k.Known.Rows()[i], k.ids); condition != "" {
			k.conditions = append(k.conditions, condition)
		}
	}
	return exact && len(k.fields) == 1
}

// admitSpellings sets conditions that admit at least the respellable keys, however they are spelled.
func (k *keyPlan) admitSpellings(ctx context.Context, d dialect.Dialect) {
	for i, f := range k.fields {
		var condition string
		if keys := k.Known.Rows()[i]; keys.Type == olap.Text {
			condition = amongSpellings(d, f, keys, k.respellable)
		} else {
			condition, _ = among(ctx, d, f, keys, k.respellable)
		}
		if condition != "" {
			k.conditions = append(k.conditions, condition)
		}
	}
}

// admitOrphans sets a condition, if there is a short one, that leaves out only the others.
// Of keys 1 to 1,000, admitting 7 and 9 gives "k IN (7, 9) OR NOT k BETWEEN 1 AND 1000",
// which an index serves.
func (k *keyPlan) admitOrphans(ctx context.Context, d dialect.Dialect) {
	f := k.fields[0]
	keys := k.Known.Rows()[0]
	admitted := k.ids[:len(k.ids)-len(k.others)]
	if keys.Type == olap.Integer && len(admitted) > 0 {
		known, _ := among(ctx, d, f, keys, admitted)
		if orphans := notAmong(ctx, d, f, keys, k.ids); known != "" && orphans != "" {
			k.conditions = []string{"(" + known + " OR " + orphans + ")"}
			return
		}
	}
	if condition := notAmong(ctx, d, f, keys, k.others); condition != "" {
		k.conditions = []string{condition}
	}
}

// mapToClasses returns SQL for the class of a key, or "" if that gains nothing
// or would be too long.
func (k *keyPlan) mapToClasses(ctx context.Context, d dialect.Dialect) string {
	f := k.fields[0]
	if len(k.samples) == len(k.ids) && !f.Format.Days {
		return ""
	}
	if table := k.lookUp(d); table != "" || len(k.samples) > mostBranches {
		return table
	}
	ids := make([][]uint32, len(k.samples))
	for _, id := range k.ids {
		ids[k.of[id]] = append(ids[k.of[id]], id)
	}
	var b strings.Builder
	for class := range ids {
		condition, exact := among(ctx, d, f, k.Known.Rows()[0], ids[class])
		if !exact || ctx.Err() != nil || b.Len()+len(condition) > mostCaseBytes {
			return ""
		}
		fmt.Fprintf(&b, " WHEN %s THEN %d", condition, class+1)
	}
	return "CASE" + b.String() + " END"
}

// lookUp writes the classes of close integers as a table.
func (k *keyPlan) lookUp(d dialect.Dialect) string {
	f := k.fields[0]
	keys := k.Known.Rows()[0]
	if f.Native != input.Whole || keys.Type != olap.Integer || keys.Nulls != nil {
		return ""
	}
	width := 1
	for most := int(base); most <= len(k.samples); most *= base {
		width++
	}
	least := keys.Ints[k.ids[0]]
	greatest := keys.Ints[k.ids[0]]
	for _, id := range k.ids {
		least = min(least, keys.Ints[id])
		greatest = max(greatest, keys.Ints[id])
	}
	if uint64(greatest-least) >= uint64(min(mostTableBytes/width, 64*len(k.ids))) {
		return ""
	}
	table := slices.Repeat([]byte{firstDigit}, int(greatest-least+1)*width)
	for _, id := range k.ids {
		entry := table[int(keys.Ints[id]-least)*width:][:width]
		for i, n := width-1, k.of[id]+1; n > 0; i, n = i-1, n/base {
			entry[i] += byte(n % base)
		}
	}
	index := fmt.Sprintf("(%s - (%d))", d.Wide(f.SQL), least)
	return fmt.Sprintf("CASE WHEN %s BETWEEN %d AND %d THEN %s END", f.SQL, least, greatest, d.LookUp(string(table), index, width))
}

// keyReader returns the id to file a row of the result under, or olap.None to leave it out.
type keyReader func(row []olap.Value) (uint32, error)

// addTo adds the column to a statement.
func (k *keyPlan) addTo(ctx context.Context, s *statement) keyReader {
	s.conditions = append(s.conditions, k.conditions...)
	if k.constant {
		return func([]olap.Value) (uint32, error) { return k.samples[0], nil }
	}
	if k.class != "" {
		place := s.group(k.class)
		return func(row []olap.Value) (uint32, error) { return k.sampleOf(ctx, row[place]) }
	}
	var places []int
	for _, f := range k.fields {
		places = append(places, s.groupValues(f))
	}
	key := rowset.New(k.Known.Rows().Kinds())
	id := make([]uint32, 1)
	return func(row []olap.Value) (uint32, error) {
		for i, f := range k.fields {
			v, err := f.Convert(row[places[i]])
			if err != nil {
				return k.orphan(ctx, nil, " ("+err.Error()+")")
			}
			key[i].Reset(key[i].Kind)
			addValue(key[i], v)
		}
		known := k.Known.Find(key, id) && k.of[id[0]] != olap.None
		switch {
		case known && !k.admits(k.of[id[0]]):
			return olap.None, nil
		case !known:
			return k.orphan(ctx, key, " ("+key.Describe(0)+")")
		}
		return id[0], nil
	}
}

func (k *keyPlan) sampleOf(ctx context.Context, class olap.Value) (uint32, error) {
	number, _ := class.Decimal()
	if class.Type() == olap.Text {
		digits, _ := hex.DecodeString(class.String())
		for _, digit := range digits {
			number = number*base + int64(digit-firstDigit)
		}
	}
	if number < 1 || number > int64(len(k.samples)) {
		return k.orphan(ctx, nil, "")
	}
	if !k.admits(uint32(number - 1)) {
		return olap.None, nil
	}
	return k.samples[number-1], nil
}

func addValue(c *rowset.Column, v olap.Value) {
	switch v.Type() {
	case olap.Empty:
		c.AddNull()
	case olap.Text:
		c.AddText([]byte(v.String()))
	case olap.Float:
		c.AddFloat(v.Float())
	default:
		c.AddInt(bitsOf(v))
	}
}

// bitsOf returns a value as a column of integers holds it.
func bitsOf(v olap.Value) int64 {
	if v.Type() == olap.Date {
		return v.Time().UnixMicro()
	}
	if v.Bool() {
		return 1
	}
	n, _ := v.Decimal()
	return n
}
