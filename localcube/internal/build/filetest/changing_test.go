package filetest

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/pivotkit/pivotkit/localcube"
)

// manyRows is enough for the end of a file to be unread when the first batch arrives.
const manyRows = 300_000

// settling is how long a file takes to be known by its stamp.
const settling = 2100 * time.Millisecond

func csvOf(rows, amount int) string {
	return "shop,amount\n" + strings.Repeat(fmt.Sprintf("a,%d\n", amount), rows)
}

func gzipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.NoCompression)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func workbookOf(rows, amount int) string {
	book := excelize.NewFile()
	_ = book.SetSheetRow("Sheet1", "A1", &[]any{"shop", "amount"})
	for row := range rows {
		_ = book.SetSheetRow("Sheet1", fmt.Sprint("A", row+2), &[]any{"a", amount})
	}
	b, _ := book.WriteToBuffer()
	return b.String()
}

// during has the next build call change the first time that it has read so many rows. With 0, that is between its sample and its reading.
func (s *site) during(rows int64, change func()) {
	done := false
	s.options.MaxParallel = 1
	s.options.Progress = func(p localcube.Progress) {
		if !done && p.Total > 0 && p.Rows >= rows {
			done = true
			change()
		}
	}
}

func (s *site) overwrite(name, content string) {
	file, err := os.OpenFile(s.path(name), os.O_WRONLY, 0)
	s.must(err)
	_, err = file.WriteString(content)
	s.must(err)
	s.must(file.Close())
}

func (s *site) replace(name, content string) {
	s.write("next.tmp", content)
	s.must(os.Rename(s.path("next.tmp"), s.path(name)))
}

// each runs the cases of a test at once, since they mostly wait.
type each struct {
	*testing.T
	sync.WaitGroup
}

func (e *each) run(name string, test func(*testing.T)) { e.Go(func() { e.Run(name, test) }) }

func TestAFileThatChangesInMidRead(t *testing.T) {
	t.Parallel()
	cases := &each{T: t}
	defer cases.Wait()
	formats := map[string]func(rows, amount int) string{
		"t.csv":     csvOf,
		"t.csv.gz":  func(rows, amount int) string { return gzipped(csvOf(rows, amount)) },
		"t.parquet": func(rows, amount int) string { return parquetOf(slices.Repeat([]sale{{"a", int64(amount)}}, rows)...) },
	}
	for name, format := range formats {
		old := format(manyRows, 1)
		sameSize := format(manyRows, 2)
		short := format(manyRows/2, 3)
		for how, c := range map[string]struct {
			change  func(s *site)
			changed string
		}{
			"overwritten": {func(s *site) { s.overwrite(name, sameSize) }, "a=600000"},
			"truncated":   {func(s *site) { s.write(name, short) }, "a=450000"},
			"replaced":    {func(s *site) { s.replace(name, short) }, "a=450000"},
		} {
			for _, rest := range []time.Duration{0, settling} {
				cases.run(fmt.Sprint(name, " ", how, " after ", rest), func(t *testing.T) {
					s := newSite(t, name, old)
					time.Sleep(rest)
					s.during(1, func() { c.change(s) })
					if got := s.build(sums(name, "shop")); got != "a=300000" {
						s.expect(got, c.changed)
					}
					s.expect(s.refresh(), c.changed)
				})
			}
		}
	}
}

func TestFilesThatChangeBetweenPasses(t *testing.T) {
	t.Parallel()
	s := newSite(t, "t.csv", "day,amount\n01/13/2025,1\n")
	s.during(0, func() { s.write("t.csv", "day,amount\n01/02/2025,1\n13/02/2025,2\n") })
	s.expect(s.build(sums("t.csv", "day")), "2025-02-01=1 2025-02-13=2")

	// 10 moves from one workbook to the other when the first has been read.
	s = newSite(t, "t1.xlsx", workbookOf(1, 30), "t2.xlsx", workbookOf(1, 50))
	s.during(1, func() {
		s.write("t1.xlsx", workbookOf(1, 20))
		s.write("t2.xlsx", workbookOf(1, 60))
	})
	s.expect(s.build(sums("t*.xlsx", "shop")), "a=80")

	s = newSite(t, "t1.csv", csvOf(1, 30), "t2.csv", csvOf(1, 50))
	s.during(0, func() { s.must(os.Rename(s.path("t2.csv"), s.path("t3.csv"))) })
	s.expect(s.build(sums("t*.csv", "shop")), "a=80")
}

func TestAFileThatNeverRestsIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, "t.csv", csvOf(1, 1))
	s.expect(s.build(sums("t.csv", "shop")), "a=1")
	amount := 1
	s.options.Progress = func(localcube.Progress) {
		amount++
		s.write("t.csv", csvOf(1, amount))
	}
	s.expect(s.build(sums("t.csv", "shop")), "error: t.csv changed while it was read")
	s.expect(s.outcome(nil, nil), "a=1")
}

func TestASlowRewriteIsNotTakenForAnAppend(t *testing.T) {
	t.Parallel()
	s := newSite(t, "t.csv", csvOf(1, 100))
	var writer sync.WaitGroup
	defer writer.Wait()
	s.during(0, func() {
		s.write("t.csv", csvOf(0, 0))
		writer.Go(func() {
			for range 100 {
				s.append("t.csv", "a,2\n")
				time.Sleep(5 * time.Millisecond)
			}
		})
	})
	s.expect(s.build(sums("t.csv", "shop")), "a=200")
}

func TestAGrowingFileBuildsWithWholeLines(t *testing.T) {
	t.Parallel()
	for _, start := range []string{"a,100\n", "a,100\na,1"} {
		s := newSite(t, "t.csv", "shop,amount\n"+start)
		// The writer's buffer ends in the middle of a number, each time that the build looks.
		pending := strings.TrimPrefix("a,100\n"+strings.Repeat("a,100\n", 200), start)
		s.options.Progress = func(localcube.Progress) {
			n := strings.Index(pending[1:], ",1") + len("x,1")
			s.append("t.csv", pending[:n])
			pending = pending[n:]
		}
		if got := s.build(sums("t.csv", "shop")); !strings.HasPrefix(got, "a=") || !strings.HasSuffix(got, "00") {
			t.Errorf("got %s, want a total of whole lines", got)
		}
		s.options.Progress = nil
		s.append("t.csv", pending)
		s.expect(s.refresh(), "a=20100")
	}
}

func TestALastLineWithNoEndCounts(t *testing.T) {
	t.Parallel()
	s := newSite(t, "t.csv", "shop,amount\na,1\na,2")
	s.expect(s.build(sums("t.csv", "shop")), "a=3")
	s.append("t.csv", "0\n")
	s.expect(s.refresh(), "a=21")
}

func TestTheSameSizeAndTimeHideNothing(t *testing.T) {
	t.Parallel()
	cases := &each{T: t}
	defer cases.Wait()
	for how, change := range map[string]func(*site, string, string){"replaced": (*site).replace, "overwritten": (*site).overwrite} {
		cases.run(how, func(t *testing.T) {
			s := newSite(t, "t.csv", csvOf(1, 100))
			backdate := func() {
				long := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
				s.must(os.Chtimes(s.path("t.csv"), long, long))
				time.Sleep(settling)
			}
			backdate()
			s.expect(s.build(sums("t.csv", "shop")), "a=100")
			change(s, "t.csv", csvOf(1, 900))
			backdate()
			s.expect(s.refresh(), "a=900")
		})
	}
}
