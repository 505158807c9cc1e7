package save_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/service/save"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is an origin, and the place of a file to save from it.
type fixture struct {
	*testing.T
	origin *olaptest.Source
	path   string
}

func newFixture(t *testing.T, seed uint64) fixture {
	t.Parallel()
	return fixture{t, olaptest.NewSource(olaptest.Random(seed)), filepath.Join(t.TempDir(), "saved.cub")}
}

func (f fixture) job() *save.Job {
	return &save.Job{Origin: olaptest.Pin(f, f.origin), Path: f.path}
}

func (f fixture) open() *localcube.File {
	file := must(localcube.Open(f.path, localcube.OpenOptions{}))
	f.Cleanup(func() { _ = file.Close() })
	return file
}

func (f fixture) file() olap.Snapshot { return olaptest.Pin(f, f.open()) }

func TestAFullCopyEqualsItsOrigin(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := newFixture(t, seed)
			report := must(f.job().Save(t.Context(), save.Selection{}))
			db := f.origin.Current()
			if facts := int64(len(slices.Concat(db.Facts...))); report.Facts != facts || report.Moved != facts || report.Warnings != nil {
				t.Errorf("got %+v, want %d facts", report, facts)
			}
			olaptest.Agree(t, db, f.file(), seed)
			olaptest.Contract(t, f.open(), seed)
		})
	}
}

func TestRefreshFollowsAnyChange(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := newFixture(t, seed)
			r := olaptest.Rand(seed)
			must(f.job().Save(t.Context(), save.Selection{}))
			for range 5 {
				f.origin.Set(f.origin.Current().Next(r))
				if report := must(f.job().Refresh(t.Context())); len(report.Changes) == 0 {
					t.Error("no change is reported")
				}
				olaptest.Agree(t, f.origin.Current(), f.file(), seed)
			}
		})
	}
}

func TestRefreshMovesOnlyWhatChanged(t *testing.T) {
	f := newFixture(t, 1)
	must(f.job().Save(t.Context(), save.Selection{}))
	if report := must(f.job().Refresh(t.Context())); report.Moved != 0 || report.Changes != nil {
		t.Errorf("with no change, got %+v", report)
	}
	before := f.origin.Current()
	reader := f.file()
	after := before.Reload(olaptest.Rand(1), olaptest.Sales, 1)
	f.origin.Set(after)
	if c := must(f.job().Verify(t.Context())); c.Current || len(c.Differences) == 0 {
		t.Errorf("a stale file gives %+v", c)
	}

	report := must(f.job().Refresh(t.Context()))
	partitions := after.Version.Partitions[olaptest.Sales]
	if report.Moved != partitions[len(partitions)-1].Rows || len(report.Changes) != 1 ||
		!strings.Contains(report.Changes[0], "Sales/year 1") {
		t.Errorf("got %+v, want year 1 of %+v", report, partitions)
	}
	if c := must(f.job().Verify(t.Context())); !c.Current || c.Totals == 0 || c.Differences != nil {
		t.Errorf("a fresh file gives %+v", c)
	}
	olaptest.Agree(t, before, reader, 1)
}

func TestARefreshThatFailsAtAnyPointLosesNothing(t *testing.T) {
	f := newFixture(t, 2)
	must(f.job().Save(t.Context(), save.Selection{}))
	old := must(os.ReadFile(f.path))
	next := f.origin.Current().Reload(olaptest.Rand(2), olaptest.Budget, 0)
	errCut := errors.New("the line is cut")
	for n := int64(0); ; n++ {
		f.origin = olaptest.NewSource(next)
		left := make(chan bool, n)
		f.origin.Before = func(context.Context, olap.Batch) error {
			select {
			case left <- true:
				return nil
			default:
				return errCut
			}
		}
		_, err := f.job().Refresh(t.Context())
		if entries := must(os.ReadDir(filepath.Dir(f.path))); len(entries) != 1 {
			t.Fatalf("after %d calls the folder has %v", n, entries)
		}
		if err == nil {
			break
		}
		if !errors.Is(err, errCut) || !bytes.Equal(old, must(os.ReadFile(f.path))) {
			t.Fatalf("after %d calls the error is %v, or the file has changed", n, err)
		}
	}
	olaptest.Agree(t, next, f.file(), 2)
}
