package demo

// Question is one stop of the tour.
type Question struct{ Title, MDX string }

// Tour returns a few queries that show what the sample holds.
func Tour() []Question {
	return []Question{
		{"Revenue and margin, by country and year", `SELECT [Date].[Year].Members * {[Measures].[Revenue], [Measures].[Margin]} ON COLUMNS,
       DrilldownMember(DrilldownLevel([Geo].[All]), {[Geo].[Norway]}) ON ROWS
FROM [Sales]`},
		{"The three best sellers online; a customer counts once",
			`SELECT {[Measures].[Revenue], [Measures].[Units], [Measures].[Customers]} ON COLUMNS,
       TopCount([Product].[Item].Members, 3, [Measures].[Revenue]) ON ROWS
FROM [Sales]
WHERE [Channel].[Online]`},
		{"Growth over the same quarter a year before", `WITH MEMBER [Measures].[Growth] AS
       [Measures].[Revenue] / ([Measures].[Revenue], ParallelPeriod([Date].[Year], 1)) - 1,
       FORMAT_STRING = "+0.0%;-0.0%"
SELECT {[Measures].[Revenue], [Measures].[Growth]} ON COLUMNS,
       [Date].[2025].Children ON ROWS
FROM [Sales]`},
	}
}
