package server

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
)

func TestUnusedViewsAreDroppedAndStayCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := newViews(1 << 20)
		db := &database{}
		source := olaptest.NewSource(olaptest.Random(1))
		read := func(ctx context.Context, roles string) {
			v, err := all.use(ctx, viewKey{db: db, roles: roles}, func() *view {
				cached := cache.New(source, cache.Options{})
				return &view{Source: cached, cache: cached}
			})
			if err != nil {
				t.Fatal(err)
			}
			olaptest.Read(t, olaptest.Pin(t, v), olap.Batch{Slices: []olap.Request{{Measures: []olap.MeasureID{0}}}})
		}
		visit, leave := context.WithCancel(t.Context())
		read(visit, "passing")
		read(t.Context(), "staying")
		leave()
		for _, want := range []int64{2, 1, 1} {
			time.Sleep(viewIdle * 2 / 3)
			all.dropIdle(viewIdle)
			if stats := all.stats(db); stats.Entries != want || stats.Misses != 2 {
				t.Errorf("the counters are %+v; want %d entries and 2 misses", stats, want)
			}
		}
	})
}

func TestSetsOfRolesPastTheLimitAreRefused(t *testing.T) {
	all := newViews(1 << 20)
	source := olaptest.NewSource(olaptest.Random(1))
	build := func() *view {
		cached := cache.New(source, cache.Options{})
		return &view{Source: cached, cache: cached}
	}
	for i := range maxViews {
		v := build()
		v.users = 1
		all.byKey[viewKey{roles: strconv.Itoa(i)}] = v
	}
	if _, err := all.use(t.Context(), viewKey{roles: "more"}, build); !errors.Is(err, olap.ErrLimit) ||
		!strings.Contains(err.Error(), "4096 different sets of roles") {
		t.Errorf("got %v", err)
	}
	all.byKey[viewKey{roles: "0"}].users = 0
	if _, err := all.use(t.Context(), viewKey{roles: "more"}, build); err != nil {
		t.Errorf("once one is unused: %v", err)
	}
}
