package provider_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

func Example() {
	ctx := context.Background()
	conn, err := provider.Open(ctx, "testdata/shop.yaml") // or shop.cub, sales.csv, ws://host:8790/sync
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	result, err := conn.Query(ctx, `
		SELECT {[Measures].[Amount], [Measures].[Buyers]} ON COLUMNS,
		       [Geo].[Country].Members ON ROWS
		FROM [Sales]`)
	if err != nil {
		log.Fatal(err)
	}
	for row, tuple := range result.Axes[1].Tuples {
		fmt.Println(tuple[0].Caption, result.At(0, row).Formatted(), result.At(1, row).Value.Float())
	}
	// Output:
	// France 100.75 3
	// Norway 180.00 2
}

// shop opens the cube of the examples.
func shop() *provider.Conn { return must(provider.Open(context.Background(), "testdata/shop.yaml")) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleOpen_connectionString() {
	ctx := context.Background()
	conn := must(provider.Open(ctx, "Provider=MSOLAP;Data Source=testdata/shop.yaml;Locale Identifier=de-DE;Timeout=30"))
	defer conn.Close()

	fmt.Println(must(conn.Query(ctx, "SELECT FROM [Sales]")).At().Formatted())
	// Output: 280,75
}

func ExampleConn_concurrent() {
	conn := shop()
	defer conn.Close()

	countries := []string{"France", "Norway"}
	amounts := make([]float64, len(countries))
	var queries sync.WaitGroup
	for i, country := range countries {
		queries.Go(func() {
			result := must(conn.Query(context.Background(), "SELECT FROM [Sales] WHERE [Geo]."+syntax.Quote(country)))
			amounts[i] = result.At().Value.Float()
		})
	}
	queries.Wait()
	fmt.Println(amounts)
	// Output: [100.75 180]
}

func ExampleConn_Query_parameters() {
	conn := shop()
	defer conn.Close()

	result := must(conn.Query(context.Background(), `
		SELECT TopCount([Geo].[City].Members, @count, [Measures].[Amount]) ON COLUMNS
		FROM [Sales]
		WHERE StrToMember(@year, CONSTRAINED)`,
		provider.Named("count", 2), provider.Named("year", "[Date].[2024]")))
	for i, tuple := range result.Axes[0].Tuples {
		fmt.Println(tuple[0].UniqueName, result.Cells[i].Value)
	}
	// Output:
	// [Geo].[Norway].[Oslo] 50
	// [Geo].[France].[Paris] 30.5
}

func ExampleConn_Query_mistake() {
	conn := shop()
	defer conn.Close()

	_, err := conn.Query(context.Background(), "SELECT [Geo].[Norway].[Olso] ON 0 FROM [Sales]")
	if mistake, ok := errors.AsType[*provider.Error](err); ok {
		fmt.Println(errors.Is(err, olap.ErrUnknownName), mistake.Span.Start.Line, mistake.Suggestion)
	}
	// Output: true 1 [Geo].[Norway].[Oslo]
}

func ExampleConn_Cube() {
	conn := shop()
	defer conn.Close()

	cube := must(conn.Cube(context.Background(), "Sales"))
	for _, dimension := range cube.Dimensions[1:] { // the first is [Measures]
		for _, level := range dimension.Hierarchies[0].Levels {
			if !level.All {
				fmt.Println(level.UniqueName, level.Count)
			}
		}
	}
	// Output:
	// [Date].[Year] 2
	// [Date].[Quarter] 8
	// [Date].[Month] 24
	// [Date].[Day] 731
	// [Geo].[Country] 2
	// [Geo].[City] 4
	// [Product].[Item] 2
}

func ExampleConn_Members() {
	conn := shop()
	defer conn.Close()

	for _, query := range []provider.MemberQuery{
		{Of: "[Date].[Month]", Offset: 12, Limit: 2},
		{Of: "[Geo].[France]", Relatives: olap.Children},
		{Of: "[Geo]", Search: "TROM"},
	} {
		for _, member := range must(conn.Members(context.Background(), query)) {
			fmt.Println(member.Name)
		}
	}
	// Output:
	// Jan 2025
	// Feb 2025
	// Lyon
	// Paris
	// Tromsø
}

func ExampleConn_Register() {
	conn := shop()
	defer conn.Close()

	err := conn.Register(provider.Function{
		Name: "Gross", Params: []olap.Type{olap.Float},
		Call: func(args []provider.Value) (provider.Value, error) {
			return olap.FloatValue(args[0].Float() * 1.25), nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	result := must(conn.Query(context.Background(), `
		WITH MEMBER [Measures].[Gross] AS Gross([Measures].[Amount])
		SELECT FROM [Sales] WHERE ([Measures].[Gross], [Geo].[Norway])`))
	fmt.Println(result.At().Value)
	// Output: 225
}

func ExampleConn_Preheat() {
	ctx := context.Background()
	conn := shop()
	defer conn.Close()

	if err := conn.Preheat(ctx, "SELECT [Geo].[City].Members ON 0 FROM [Sales]"); err != nil {
		log.Fatal(err)
	}
	misses := conn.Counters().Misses
	result := must(conn.Query(ctx, "SELECT [Geo].[Norway] ON 0 FROM [Sales]"))
	fmt.Println(result.At(0).Value, "with", conn.Counters().Misses-misses, "misses")
	// Output: 180 with 0 misses
}

func ExampleOpenBytes() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "shop.cub")
	must(localcube.Build(ctx, must(localcube.ReadDefinition("testdata/shop.yaml")), path, localcube.BuildOptions{}))

	// An application builds the file beforehand, and has go:embed fill this variable.
	content := must(os.ReadFile(path))

	conn := must(provider.OpenBytes(ctx, content, provider.Config{}))
	defer conn.Close()
	fmt.Println(must(conn.Query(ctx, "SELECT FROM [Sales]")).At().Formatted())
	// Output: 280.75
}

func ExampleNewConnector() {
	conn := shop()
	defer conn.Close()
	db := sql.OpenDB(provider.NewConnector(conn)) // or sql.Open("pivot", "shop.cub")
	defer db.Close()

	rows := must(db.Query("SELECT [Measures].[Units] ON 0, [Geo].[City].Members ON 1 FROM [Sales] WHERE [Date].[2024]"))
	defer rows.Close()
	for rows.Next() {
		var country, city string
		var units sql.NullInt64
		if err := rows.Scan(&country, &city, &units); err != nil {
			log.Fatal(err)
		}
		fmt.Println(country, city, units.Int64, units.Valid)
	}
	if err := rows.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// France Lyon 3 true
	// France Paris 3 true
	// Norway Oslo 5 true
	// Norway Tromsø 0 false
}
