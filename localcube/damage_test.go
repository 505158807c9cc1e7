package localcube_test

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/build/process"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

var (
	golden = flag.Bool("golden", false, "write the file of the current format, if there is none")
	flips  = flag.Int("flips", 150, "how many damaged files TestFlippedBytesAndTruncation tries")
	kills  = flag.Int("kills", 6, "how often TestKilledWriter kills")
)

// varied returns sales whose columns are too long to lie in a directory.
func varied(rows, seed int) string {
	var sales strings.Builder
	for i := range rows {
		fmt.Fprintf(&sales, "2024-%02d-%02d,%d,%d.25\n", 1+i%2, 1+i*7%28, 1+i%3, (i*7919+seed)%100000)
	}
	return sales.String()
}

func (f *folder) dump() []string {
	f.Helper()
	lines, err := dump(f.T, f.cube)
	f.check(err)
	return lines
}

func (f *folder) tamper(script string) {
	db, err := sql.Open("sqlite3", f.cube+"?_sync=0")
	f.check(err)
	_, err = db.ExecContext(f.Context(), script)
	f.check(errors.Join(err, db.Close()))
}

// table returns the rows of a file, so that a cube built from them names no folder.
func (f *folder) table(name string) (table source.Table) {
	var rows [][]any
	for i, line := range strings.Fields(f.read(name)) {
		var row []any
		for field := range strings.SplitSeq(line, ",") {
			row = append(row, field)
			if i == 0 {
				table.Columns = append(table.Columns, source.Column{Name: field})
			}
		}
		rows = append(rows, row)
	}
	table.Rows = source.Rows(rows[1:]...)
	return table
}

func TestGoldenFile(t *testing.T) {
	f := newStar(t, january+february+varied(400, 0)+"2024-03-01,9,1\n")
	f.build(star(byMonth, twoTotals, "badRows: {unknownKey: unknown}"))
	path := filepath.Join("testdata", fmt.Sprintf("format%d.cub", blobfile.Format))
	if _, err := os.Stat(path); *golden && err != nil {
		def := f.info().Definition
		rows := source.Tables{"sales": f.table("sales.csv"), "product": f.table("product.csv")}
		def.Source = ""
		def.Dir = string(filepath.Separator)
		def.Tables = nil
		_, err := localcube.Build(t.Context(), def, path, localcube.BuildOptions{Source: rows})
		f.check(err)
	}
	want := f.dump()
	paths, err := filepath.Glob("testdata/format*.cub")
	f.check(err)
	f.equal("formats", len(paths), blobfile.Format)
	for _, f.cube = range paths {
		f.done(nil, nil)
		f.equal(f.cube, f.dump(), want)
	}
}

func TestEveryDamagedBlobIsFoundAndRepaired(t *testing.T) {
	f := newStar(t, varied(400, 0))
	f.build(star(byMonth, twoTotals))
	sound := f.read("test.cub")
	want := f.dump()
	for id := 1; ; id++ {
		f.write("test.cub", sound)
		f.tamper([]string{
			fmt.Sprint("DELETE FROM blob WHERE id = ", id),
			fmt.Sprint("UPDATE blob SET data = zeroblob(length(data)) WHERE id = ", id),
		}[id%2])
		damages, err := localcube.Verify(t.Context(), f.cube)
		f.check(err)
		if len(damages) == 0 {
			f.equal(fmt.Sprint("there is no blob ", id), f.read("test.cub") == sound, true)
			f.equal("enough blobs", id > 20, true)
			return
		}
		if got, err := dump(t, f.cube); !errors.Is(err, olap.ErrDamaged) && !slices.Equal(got, want) {
			t.Fatalf("with blob %d damaged: %v, %v", id, got, err)
		}
		if repair := damages[0].Repair; repair != nil {
			f.done(f.try(localcube.ProcessOptions{}, *repair))
			f.equal(fmt.Sprint("after ", *repair), f.dump(), want)
		} else {
			f.equal("beyond repair", damages[0].Object, "the definition")
		}
	}
}

func TestFlippedBytesAndTruncation(t *testing.T) {
	f := newStar(t, varied(2000, 0))
	f.build(star(twoTotals))
	sound := f.read("test.cub")
	want := f.dump()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range *flips {
		damaged := []byte(sound)
		at := random.IntN(len(sound))
		for sound[at] == 0 { // most zeros are free space
			at = random.IntN(len(sound))
		}
		damaged[at] ^= 1 << random.IntN(8)
		if i%10 == 0 {
			damaged = damaged[:at]
		}
		f.write("test.cub", string(damaged))
		got, err := dump(t, f.cube)
		if err == nil && !slices.Equal(got, want) {
			t.Fatalf("damage at byte %d gives wrong answers", at)
		} else if err != nil && !strings.Contains(err.Error(), "damaged") {
			t.Fatalf("damage at byte %d gives an error that does not say so: %v", at, err)
		}
		if damages, failed := localcube.Verify(t.Context(), f.cube); err != nil && failed == nil && len(damages) == 0 {
			t.Fatalf("damage at byte %d passes verification, and a query fails: %v", at, err)
		}
	}
}

func TestFullDisk(t *testing.T) {
	f := newStar(t, varied(100, 0))
	f.build(star(byMonth, twoTotals))
	old := f.dump()
	failures := 0
	f.write("sales.csv", header+varied(30_000, 1))
	for size := int64(len(f.read("test.cub"))); ; size += 32 << 10 {
		o := process.Options{Write: blobfile.WriteOptions{MaxSize: size}}
		_, err := process.Refresh(t.Context(), f.cube, o)
		f.done(nil, nil)
		if err == nil {
			break
		}
		f.fails(err, "disk full")
		o.Definition = f.define(star(byMonth, twoTotals))
		o.Write.MaxSize = 64 << 10
		_, err = process.Build(t.Context(), f.cube, o)
		f.fails(err, "disk full")
		f.equal("the old version", f.dump(), old)
		f.equal("files", f.files(), "product.csv sales.csv test.cub")
		failures++
	}
	f.equal("some failed", failures > 1, true)
	f.equal("the new version", strings.Contains(f.partitions(), "Jan 2024:15000"), true)
}

func TestSpaceIsReused(t *testing.T) {
	f := newStar(t, varied(20_000, 0))
	f.build(star())
	first := len(f.read("test.cub"))
	for seed := range 8 {
		f.write("sales.csv", header+varied(20_000, 1+seed))
		_, err := process.Refresh(t.Context(), f.cube, process.Options{Write: blobfile.WriteOptions{NoGrace: true}})
		f.check(err)
	}
	if last := len(f.read("test.cub")); last > 3*first {
		t.Errorf("the file has grown from %d bytes to %d", first, last)
	}
}

const writerVariable = "PIVOT_TEST_WRITER"

// keepWriting switches a cube between two sources, by refreshes and builds, until it is killed.
func keepWriting(ctx context.Context, dir string) error {
	def, err := localcube.ParseDefinition("test.yaml", []byte(star(byMonth, twoTotals)))
	fmt.Println("writing")
	for i := 0; err == nil; i++ {
		def.Source = filepath.Join(dir, fmt.Sprint(i%2))
		if i%3 == 2 {
			_, err = localcube.Build(ctx, def, filepath.Join(dir, "test.cub"), localcube.BuildOptions{LazyAggregations: i%2 == 0})
		} else {
			_, err = localcube.Refresh(ctx, filepath.Join(dir, "test.cub"), localcube.ProcessOptions{Location: def.Source})
		}
	}
	return err
}

func TestKilledWriter(t *testing.T) {
	if dir := os.Getenv(writerVariable); dir != "" {
		t.Fatal(keepWriting(t.Context(), dir))
	}
	f := newFolder(t)
	var versions []string
	for i, name := range []string{"0", "1"} {
		f.check(os.Mkdir(filepath.Join(f.dir, name), 0o700))
		f.write(name+"/product.csv", products+fmt.Sprintf("4,Jam,%d\n", i))
		f.write(name+"/sales.csv", header+varied(3000, i))
		f.build("source: '" + name + "'" + star(byMonth, twoTotals))
		versions = append(versions, fmt.Sprint(f.dump()))
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range *kills {
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledWriter$")
		writer.Env = append(os.Environ(), writerVariable+"="+f.dir)
		out, err := writer.StdoutPipe()
		f.check(errors.Join(err, writer.Start()))
		lines := bufio.NewScanner(out)
		lines.Scan()
		time.Sleep(time.Duration(random.IntN(150_000)) * time.Microsecond)
		f.check(writer.Process.Kill())
		if lines.Scan() {
			t.Errorf("the writer failed by itself: %s", lines.Text())
		}
		_ = writer.Wait() // it was killed
		f.done(nil, nil)
		f.equal("the old version or the new", slices.Contains(versions, fmt.Sprint(f.dump())), true)
	}
	f.refresh()
	f.equal("files", f.files(), "0 1 test.cub")
}
