// Package recipe finds the definition of whatever a person names: a definition's
// file, or the data itself.
package recipe

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube"
)

// IsYAML reports whether a path ends in .yaml or .yml.
func IsYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// IsDefinition reports whether a path ends as a definition's does, rather than as a data file's.
func IsDefinition(path string) bool {
	return IsYAML(path) || strings.EqualFold(filepath.Ext(path), ".xml")
}

// Load reads the definition at a location, or else infers one for the data there.
func Load(ctx context.Context, location string, o localcube.InferOptions) (*localcube.Definition, error) {
	if IsDefinition(location) {
		return localcube.ReadDefinition(location)
	}
	return localcube.Infer(ctx, location, o)
}
