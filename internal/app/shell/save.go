package shell

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pivotkit/pivotkit/provider"
)

// save copies the cube to a file, or its part within some sets.
func (s *shell) save(ctx context.Context, argument string) error {
	parts := words(argument)
	path := expandHome(parts[0])
	if !strings.EqualFold(filepath.Ext(path), ".cub") {
		return fmt.Errorf(`\save writes a cube, so its file must end in .cub; \export %s writes the last result`, parts[0])
	}
	if err := s.spare(path); err != nil {
		return err
	}
	report, err := s.conn.Save(ctx, path, provider.SaveOptions{Cube: s.cube, Where: parts[1:]})
	if err != nil {
		return err
	}
	for _, warning := range report.Warnings {
		s.warn(warning)
	}
	s.remark("Saved %s in %s.", count(int(report.Facts), "fact"), path)
	if report.Covers != "" {
		s.remark("It covers %s.", report.Covers)
	}
	return nil
}
