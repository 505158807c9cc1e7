package localcube_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
)

// BenchmarkBuild builds the definition that PIVOT_BENCH_DEFINITION names, from PIVOT_BENCH_SOURCE.
func BenchmarkBuild(b *testing.B) {
	path := os.Getenv("PIVOT_BENCH_DEFINITION")
	source := os.Getenv("PIVOT_BENCH_SOURCE")
	if path == "" || source == "" {
		b.Skip("set PIVOT_BENCH_DEFINITION and PIVOT_BENCH_SOURCE")
	}
	def, err := localcube.ReadDefinition(path)
	if err != nil {
		b.Fatal(err)
	}
	def.Source = source
	for b.Loop() {
		report, err := localcube.Build(b.Context(), def, filepath.Join(b.TempDir(), "bench.cub"), localcube.BuildOptions{})
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(report.Read)/report.Elapsed.Seconds(), "rows/s")
	}
}
