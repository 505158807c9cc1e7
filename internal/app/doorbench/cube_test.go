//go:build unix

package doorbench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/localcube"
)

const (
	customers = 200_000
	facts     = 1_000_000
)

const definition = `name: Retail
source: .
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Date, date: date}
      - name: Customer
        from: customer
        key: customer
        levels: [{name: Country, column: country}, {name: City, column: city}, {name: Customer, column: customer, label: name}]
      - name: Product
        levels: [{name: Family, column: family}, {name: Item, column: item}]
    measures:
      - {name: Units, sum: units, format: "#,##0"}
      - {name: Revenue, sum: revenue, format: "#,##0.00"}
      - {name: Cost, sum: cost, format: "#,##0.00"}
      - {name: Lines, count: "*"}
      - {name: Largest, max: revenue, format: "#,##0.00"}
roles:
  - name: Most
    cubes:
      - cube: Sales
        dimensions: [{dimension: Customer, members: [{deny: "[Customer].[Country 1].[City 21]"}]}]
`

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// buildCube returns the path of a new cube file, in which every customer has facts.
func buildCube(b *testing.B) string {
	random := rand.New(rand.NewPCG(1, 2))
	people := []byte("customer,name,city,country\n")
	for i := range customers {
		city := random.IntN(2000)
		people = fmt.Appendf(people, "%d,Customer %06d,City %d,Country %d\n", i, i, city, city%20)
	}
	sales := []byte("date,customer,family,item,units,revenue,cost\n")
	for i := range facts {
		item := random.IntN(1000)
		price := 1000 * random.Float64()
		sales = fmt.Appendf(sales, "2024-%02d-%02d,%d,Family %d,Item %d,%d,%.2f,%.2f\n",
			1+random.IntN(12), 1+random.IntN(28), i%customers, item%10, item, 1+random.IntN(20), price, price*0.7)
	}
	dir := b.TempDir()
	for name, content := range map[string][]byte{"retail.yaml": []byte(definition), "customer.csv": people, "sales.csv": sales} {
		check(b, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	def, err := localcube.ReadDefinition(filepath.Join(dir, "retail.yaml"))
	check(b, err)
	path := filepath.Join(dir, "retail.cub")
	_, err = localcube.Build(b.Context(), def, path, localcube.BuildOptions{})
	check(b, err)
	return path
}

// serve runs what "pivot serve" does, and returns its host and port.
func serve(b *testing.B, path string) string {
	file, err := localcube.Open(path, localcube.OpenOptions{})
	check(b, err)
	b.Cleanup(func() { check(b, file.Close()) })
	s, err := server.New(b.Context(), []server.Database{{Path: path, Source: file}}, server.Options{})
	check(b, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(b, err)
	background(b, func(ctx context.Context) error { return s.Serve(ctx, listener) })
	return listener.Addr().String()
}

// background runs a server until the benchmark ends.
func background(b *testing.B, run func(context.Context) error) {
	ended := make(chan error)
	go func() { ended <- run(b.Context()) }()
	b.Cleanup(func() { check(b, <-ended) })
}
