package localcube

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/infer"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
)

// InferOptions steer [Infer]. The zero value works.
type InferOptions struct {
	// Read settles what the files leave ambiguous.
	Read definition.Read
	// Tables limits the search to some tables, sheets or files.
	Tables []string
}

// Infer proposes a definition for a data file, a folder of them or a database
// URL. Dates become calendars and amounts measures, columns that nest become
// hierarchies, and tables with matching keys a star. It looks at the first
// 200,000 rows of each table. Its Warnings name the columns that it leaves out.
func Infer(ctx context.Context, location string, o InferOptions) (*Definition, error) {
	src, err := input.Open(ctx, location, input.Config{Options: o.Read})
	if err != nil {
		return nil, err
	}
	defer src.Close()
	def, err := infer.Definition(ctx, src, infer.Options{Name: nameOfLocation(location), Tables: o.Tables})
	if err != nil {
		return nil, err
	}
	def.Source = location
	def.Read = o.Read
	return def, nil
}

// nameOfLocation returns the stem of a file, or the name of a folder or a database.
func nameOfLocation(location string) string {
	if strings.Contains(location, "://") {
		u, err := url.Parse(location)
		if err != nil {
			return ""
		}
		location = u.Path
	} else if absolute, err := filepath.Abs(location); err == nil {
		location = absolute
	}
	name, _, _ := strings.Cut(filepath.Base(location), ".")
	return strings.Trim(name, `*?/\_- `)
}
