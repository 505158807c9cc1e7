package provider_test

import (
	"testing"

	"github.com/pivotkit/pivotkit/provider"
)

// BenchmarkRepeatedQuery measures what a statement costs when its tree and its data are cached.
func BenchmarkRepeatedQuery(b *testing.B) {
	conn := must(provider.Open(b.Context(), "testdata/shop.yaml"))
	defer conn.Close()
	b.ReportAllocs()
	for b.Loop() {
		must(conn.Query(b.Context(), units))
	}
}
