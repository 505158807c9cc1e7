package render

import (
	"context"
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// writeCSV writes one header line and unformatted values.
func writeCSV(ctx context.Context, w io.Writer, grid *Grid) error {
	out := csv.NewWriter(w)
	record := grid.header()
	for i, name := range record {
		record[i] = inert(name)
	}
	if err := out.Write(record); err != nil {
		return err
	}
	for r, heads := range until(ctx, grid.Rows) {
		record = record[:0]
		for _, head := range heads {
			record = append(record, inert(head.Text))
		}
		for _, cell := range grid.Row(r) {
			switch {
			case cell.Err != nil:
				record = append(record, cell.Formatted())
			case cell.Value.Type() == olap.Text:
				record = append(record, inert(cell.Value.String()))
			default:
				record = append(record, cell.Value.String())
			}
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// inert puts an apostrophe before text that a spreadsheet would run as a formula.
func inert(text string) string {
	trimmed := strings.TrimLeft(text, " \t\r\n")
	if trimmed == "" || !strings.Contains("=+-@", trimmed[:1]) {
		return text
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil && strings.Trim(text[1:], "0123456789.") == "" {
		return text
	}
	return "'" + text
}
