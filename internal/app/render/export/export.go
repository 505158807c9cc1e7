// Package export writes results as files: all that package render does, and
// spreadsheets and charts. It is apart from render for the weight of its libraries.
package export

import (
	"context"
	"errors"
	"io"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/olap"
)

// Write writes one result in any format.
func Write(ctx context.Context, w io.Writer, result *olap.Cellset, format render.Format, options render.Options) error {
	options.Alone = true
	switch {
	case format.Textual():
		return render.Write(ctx, w, result, format, options)
	case !render.HasData(result):
		return errors.New("the statement has no cells or rows to export")
	case format == render.XLSX:
		return Workbook(ctx, w, result)
	}
	return writeChart(ctx, w, result, format, options.Chart)
}

// File writes one result to a file, which stays as it was if that fails.
func File(ctx context.Context, path string, result *olap.Cellset, format render.Format, options render.Options) error {
	return safefile.ReplaceWith(path, func(w io.Writer) error { return Write(ctx, w, result, format, options) })
}
