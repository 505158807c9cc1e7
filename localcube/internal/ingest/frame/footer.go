package frame

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/delimited"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
)

// FindEnd returns how many of the last lines belong to the table, also where
// it fails for a last row of totals.
func (f *Frame) FindEnd(lines []delimited.Line) (int, error) {
	end := f.withoutNotes(lines)
	if end == 0 {
		return 0, nil
	}
	isTotal, err := f.checkLast(lines[end-1], lines[:end-1])
	if isTotal {
		end--
	}
	return end, err
}

// withoutNotes leaves out blank lines, and remarks that stand apart below the table.
func (f *Frame) withoutNotes(lines []delimited.Line) int {
	end := len(lines)
	for i := end - 1; i >= 0; i-- {
		fields := lines[i].Fields
		switch n := filled(fields); {
		case n == 0 && i == end-1:
			end = i
		case n == 0 || strings.HasPrefix(fields[0], "# ") && n < len(f.Header):
			note := lines[slices.IndexFunc(lines[i:], func(l delimited.Line) bool { return filled(l.Fields) > 0 })+i]
			f.settings.Warn("%s, %s %d: left out a note below the table (%s)",
				f.Name, f.Unit, note.Number, typing.Quote(strings.TrimRight(strings.Join(note.Fields, ","), ",")))
			end = i
		case len(f.Header) < 2 || n > max(1, (len(f.Header)-1)/2) || n > 2 || !isRemark(fields, f.Places[0]):
			return end
		}
	}
	return end
}

func isRemark(fields []string, place int) bool {
	return place < len(fields) && fields[place] != "" && !typing.IsValue(fields[place]) && typing.TotalIn([]byte(fields[place])).Word == ""
}

// checkLast reports whether the table's last row is a total: it has numbers, and
// either says so or lacks all that labels the other rows. Unless a setting has
// that row left out, it is an error too.
func (f *Frame) checkLast(last delimited.Line, above []delimited.Line) (bool, error) {
	fields := last.Fields
	labels := 0
	blank := 0
	for place, labelled := range f.labelled {
		if labelled {
			labels++
			if place >= len(fields) || fields[place] == "" {
				blank++
			}
		}
	}
	isTotal := labels > 0 && blank == labels && !isBareKey(fields, above)
	if first := slices.IndexFunc(fields, isLabel); first >= 0 {
		isTotal = claim{typing.TotalIn([]byte(fields[first])), filled(fields) < len(f.Header)}.looksLikeTotal()
	}
	if !isTotal || f.settings.Totals == KeepTotals || !slices.ContainsFunc(fields, typing.IsNumber) {
		return false, nil
	}
	if f.settings.Totals != "" {
		return true, nil
	}
	return true, fmt.Errorf(
		"%s, %s %d looks like a row of totals (%s), which would count everything twice: %w to leave it out, or `keep` if it is data",
		f.Name, f.Unit, last.Number, typing.Quote(strings.Join(fields, ",")), errs.ReadAdvice{Key: "totals", Value: "skip"})
}

// ExplainEnd prefers advice on all of a file's totals to the error of its last row.
func (f *Frame) ExplainEnd(ctx context.Context, ofLastRow error, rows Walk) error {
	var ofSubtotal error
	err := rows(ctx, func(_ int64, fields [][]byte) bool {
		_, ofSubtotal = f.IsSkipped(ctx, fields, rows)
		return ofSubtotal == nil
	})
	return cmp.Or(err, ofSubtotal, ofLastRow)
}

// isBareKey reports whether a row has only its first field, a whole number too
// small to be the sum of those above it: the key of a member that has no name.
func isBareKey(fields []string, above []delimited.Line) bool {
	key, err := strconv.ParseUint(fields[0], 10, 32)
	if err != nil || filled(fields) > 1 {
		return false
	}
	var sum uint64
	for _, line := range above {
		n, err := strconv.ParseUint(line.Fields[0], 10, 32)
		if err != nil {
			return false
		}
		sum += n
	}
	return key < sum
}
