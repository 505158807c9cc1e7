package definition

// Read settles what a file leaves open. The zero value works everything out
// from the file, and stops with a message where that would be a guess.
type Read struct {
	// Separator is the character between fields, or "tab".
	Separator string `json:"separator,omitempty"`
	// Encoding names the character set, as "windows-1252" does. Without it,
	// text is UTF-8, or what its byte order mark says.
	Encoding string `json:"encoding,omitempty"`
	// Decimal is the decimal mark: "." or ",".
	Decimal string `json:"decimal,omitempty"`
	// DateOrder is "dmy", "mdy" or "ymd", for dates such as 03/04/2025.
	DateOrder string `json:"dateOrder,omitempty"`
	// SerialDates is 1900 or 1904, the date system of the spreadsheet that a count
	// of days such as 45306 comes from. Without it, such a number is no date.
	SerialDates int `json:"serialDates,omitempty"`
	// HeaderRow is the line, counted from 1, that names the columns. With -1
	// there is none, and they are called column1, column2 and so on.
	HeaderRow int `json:"headerRow,omitempty"`
	// Sheet names the sheet of a workbook.
	Sheet string `json:"sheet,omitempty"`
	// Totals is for rows that look like totals: "skip" leaves out the last row,
	// "skipAll" subtotals too, and "keep" takes them for data.
	Totals string `json:"totals,omitempty"`
	// Copies is "keep" to read files of one table that have the same content,
	// as separate facts. Without it, such files stop the build.
	Copies string `json:"copies,omitempty"`
	// Nulls lists more spellings of a missing value, for columns of any type.
	Nulls []string `json:"nulls,omitempty"`
	// Types fixes the types of columns by name: "text", "integer", "number",
	// "decimal(2)", "float", "boolean", "date" or "timestamp".
	Types map[string]string `json:"types,omitempty"`
	// MaxRowBytes limits one row of a text file. Zero stands for 16 MiB.
	MaxRowBytes int64 `json:"maxRowBytes,omitempty"`
	// MaxUnpackedBytes limits what a compressed file or a workbook may unpack
	// to. Zero stands for 1,000 times its size, and at least 256 MiB.
	MaxUnpackedBytes int64 `json:"maxUnpackedBytes,omitempty"`
}
