package localcube_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// The files have the first rows of [TestGoldenFile], which came from an application.
func TestAFileOfEachFormatIsRefreshed(t *testing.T) {
	for format := 1; format <= blobfile.Format; format++ {
		f := newStar(t, january+february+varied(400, 0)+"2024-03-01,9,1\n"+march)
		f.build(star(byMonth, twoTotals, "badRows: {unknownKey: unknown}"))
		want := f.dump()

		old, err := os.ReadFile(fmt.Sprintf("testdata/format%d.cub", format))
		f.check(err)
		f.check(os.WriteFile(f.cube, old, 0o600))
		rows := source.Tables{"sales": f.table("sales.csv"), "product": f.table("product.csv")}
		f.done(localcube.Refresh(t.Context(), f.cube, localcube.ProcessOptions{Source: rows}))
		f.equal(fmt.Sprint("the cells of format ", format), f.dump(), want)
		f.equal("the format afterwards", f.info().Format, blobfile.Format)
	}
}

// The hashes in a file cover the JSON of definitions and layouts. If one came out
// otherwise now, a refresh would take the cube for changed.
func TestAnUnchangedFileOfEachFormatKeepsItsVersion(t *testing.T) {
	for format := 1; format <= blobfile.Format; format++ {
		f := newStar(t, january+february+varied(400, 0)+"2024-03-01,9,1\n")
		old, err := os.ReadFile(fmt.Sprintf("testdata/format%d.cub", format))
		f.check(err)
		f.check(os.WriteFile(f.cube, old, 0o600))
		before := f.info().Version.ID
		rows := source.Tables{"sales": f.table("sales.csv"), "product": f.table("product.csv")}
		report := f.done(localcube.Refresh(t.Context(), f.cube, localcube.ProcessOptions{Source: rows}))
		f.equal(fmt.Sprint("the changes of format ", format), changes(report), "")
		f.equal(fmt.Sprint("the version of format ", format), f.info().Version.ID, before)
	}
}
