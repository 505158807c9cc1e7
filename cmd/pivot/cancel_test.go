//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/render/export"
	"github.com/pivotkit/pivotkit/internal/cube/flatten"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// BenchmarkCancel cancels work on a million rows at points along its run, and
// reports the longest wait: by the clock, and in the process's CPU time, which
// a busy machine does not stretch.
func BenchmarkCancel(b *testing.B) {
	dir := b.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	conn, result := writeMillions(b, in)
	for _, name := range []string{"sales.csv", "total.csv", "sales.parquet", "sales.xlsx"} {
		worstDelay(b, "infer/"+name, func(ctx context.Context) error {
			_, err := localcube.Infer(ctx, in(name), localcube.InferOptions{})
			return err
		})
		worstDelay(b, "build/"+name, func(ctx context.Context) error { return buildSales(ctx, in(name), in("built.cub"), 1) })
	}
	worstDelay(b, "build/dimension table", func(ctx context.Context) error { return buildItems(ctx, dir, in("built.cub")) })
	worstDelay(b, "save", func(ctx context.Context) error {
		_, err := conn.Save(ctx, in("saved.cub"), provider.SaveOptions{Where: []string{"Except(Shop.Shop.Members, Shop.[Shop 1])"}})
		return errors.Join(err, os.RemoveAll(in("saved.cub")))
	})
	for _, format := range []render.Format{render.Table, render.CSV, render.JSON, render.Markdown, render.XLSX} {
		worstDelay(b, "write/"+string(format), func(ctx context.Context) error {
			return export.Write(ctx, io.Discard, result, format, render.Options{})
		})
	}
	worstDelay(b, "flatten", func(ctx context.Context) error {
		_, err := flatten.Table(ctx, result, conn.Members)
		return err
	})
}

type sale struct {
	Shop  string `parquet:"shop"`
	Item  int64  `parquet:"item"`
	Units int64  `parquet:"units"`
}

// writeMillions writes the data files, and returns a cube of them and a million of its cells.
func writeMillions(b *testing.B, in func(name string) string) (*provider.Conn, *olap.Cellset) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	sales := make([]sale, 1_000_000)
	text := []byte("shop,item,units\n")
	sheet := &olap.Table{Columns: []olap.Column{{Name: "shop"}, {Name: "item"}, {Name: "units"}}}
	for i := range sales {
		s := sale{fmt.Sprint("Shop ", i%97), int64(i), int64(i % 7)}
		sales[i] = s
		text = fmt.Appendf(text, "%s,%d,%d\n", s.Shop, s.Item, s.Units)
		if i < len(sales)/10 { // a sheet is slow
			sheet.Rows = append(sheet.Rows, []olap.Value{olap.TextValue(s.Shop), olap.IntValue(s.Item), olap.IntValue(s.Units)})
		}
	}
	must(os.WriteFile(in("sales.csv"), text, 0o644))
	must(os.WriteFile(in("total.csv"), append([]byte("shop,item,units\nTotal,1,1\n"), text...), 0o644))
	must(parquet.WriteFile(in("sales.parquet"), sales))
	must(export.File(b.Context(), in("sales.xlsx"), &olap.Cellset{Table: sheet}, render.XLSX, render.Options{}))
	must(buildSales(b.Context(), in("sales.csv"), in("sales.cub"), 2))
	conn, err := provider.Open(b.Context(), in("sales.cub"))
	must(err)
	b.Cleanup(func() { must(conn.Close()) })
	result, err := conn.Query(b.Context(), "SELECT Measures.Units ON 0, Item.Item.Members ON 1 FROM Sales")
	must(err)
	return conn, result
}

// buildSales builds a cube with the first dimensions of Shop and Item, which has a million members.
func buildSales(ctx context.Context, data, path string, dimensions int) error {
	def, err := localcube.ParseDefinition("sales.yaml", []byte(`cubes: [{name: Sales, measures: [{name: Units, sum: units}],
  dimensions: [{name: Shop, levels: [{name: Shop}]}, {name: Item, levels: [{name: Item}]}], from: `+filepath.Base(data)+`}]`))
	if err != nil {
		return err
	}
	def.Source = data
	def.Cubes[0].Dimensions = def.Cubes[0].Dimensions[:dimensions]
	_, err = localcube.Build(ctx, def, path, localcube.BuildOptions{})
	return err
}

// buildItems reads the sales as the table of a dimension too, with a million rows.
func buildItems(ctx context.Context, dir, path string) error {
	def, err := localcube.ParseDefinition("items.yaml",
		[]byte(`cubes: [{name: Sales, from: sales.csv, measures: [{name: Units, sum: units}],
  dimensions: [{name: Item, from: sales.csv, key: item, levels: [{name: Shop}, {name: Item, type: text, properties: [{name: Units}]}]}]}]`))
	if err != nil {
		return err
	}
	def.Source = dir
	_, err = localcube.Build(ctx, def, path, localcube.BuildOptions{})
	return err
}

func worstDelay(b *testing.B, name string, work func(context.Context) error) {
	const points = 10
	b.Run(name, func(b *testing.B) {
		start := time.Now()
		if err := work(b.Context()); err != nil {
			b.Fatal(err)
		}
		whole := time.Since(start)
		var worst, worstCPU time.Duration
		for b.Loop() {
			for i := range int64(points) {
				delay, cpu := delayAt(b.Context(), time.Duration(int64(whole)*(2*i+1)/(2*points)), work)
				worst = max(worst, delay)
				worstCPU = max(worstCPU, cpu)
			}
		}
		b.ReportMetric(whole.Seconds()*1000, "ms-whole")
		b.ReportMetric(worst.Seconds()*1000, "ms-to-stop")
		b.ReportMetric(worstCPU.Seconds()*1000, "cpu-ms-to-stop")
	})
}

// delayAt cancels some work after a while, and times the rest of it.
func delayAt(ctx context.Context, after time.Duration, work func(context.Context) error) (delay, cpu time.Duration) {
	runtime.GC()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	select {
	case <-done:
		return 0, 0
	case <-time.After(after):
	}
	start := time.Now()
	used := cpuTime()
	cancel()
	<-done
	return time.Since(start), cpuTime() - used
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
