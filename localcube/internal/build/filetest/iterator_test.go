package filetest

import (
	"context"
	"errors"
	"iter"
	"sync"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// once returns a table that is drained by reading it. Its last amount widens the column's type.
func once(rows int) source.Table {
	next := 0
	return source.Table{
		Columns: []source.Column{{Name: "shop"}, {Name: "amount"}, {Name: "note"}},
		Rows: func(yield func([]any, error) bool) {
			for next < rows {
				next++
				row := []any{"a", 1, "enough text to fill the memory that is kept for rows, and so to reach a file"}
				if next == rows {
					row[0] = "b"
					row[1] = 0.5
				}
				if !yield(row, nil) {
					return
				}
			}
		},
	}
}

func TestAnIteratorThatRunsOnce(t *testing.T) {
	for rows, want := range map[int]string{3: "a=2 b=0.5", 100_001: "a=100000 b=0.5"} {
		s := newSite(t)
		s.options.Source = source.Tables{"t": once(rows)}
		s.expect(s.build(sums("t", "shop")), want)

		s = newSite(t, "t.csv", "shop,amount\nc,1\n")
		s.build(sums("t.csv", "shop"))
		more := once(rows)
		s.expect(s.outcome(localcube.Process(t.Context(), s.cube,
			[]localcube.Command{{Type: "add", Object: "C", Rows: &more}}, localcube.ProcessOptions{})), want+" c=1")
	}
}

func TestIteratorsThatShareALock(t *testing.T) {
	var lock sync.Mutex
	locked := func(table source.Table) source.Table {
		rows := table.Rows
		table.Rows = func(yield func([]any, error) bool) {
			lock.Lock()
			defer lock.Unlock()
			rows(yield)
		}
		return table
	}
	s := newSite(t)
	s.options.Source = source.Tables{"one": locked(once(20_001)), "two": locked(once(30_001))}
	s.expect(s.build(sums("one", "shop", "partitions: {list: [{name: One, from: one}, {name: Two, from: two}]}")), "a=50000 b=1")
}

func TestAnEndlessIteratorIsStopped(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	running := false
	var endless iter.Seq2[[]any, error] = func(yield func([]any, error) bool) {
		running = true
		for rows := 0; yield([]any{"a", 1, ""}, nil); rows++ {
			if rows == 100_000 {
				cancel()
			}
		}
		running = false
	}
	def, err := localcube.ParseDefinition("test.yaml", []byte(sums("t", "shop")))
	s := newSite(t)
	s.must(err)
	_, err = localcube.Build(ctx, def, s.cube, localcube.BuildOptions{
		Source: source.Tables{"t": {Columns: once(0).Columns, Rows: endless}},
	})
	if !errors.Is(err, context.Canceled) || running {
		t.Errorf("got %v; the iterator runs on: %v", err, running)
	}
}
