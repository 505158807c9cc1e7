package demo

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pivotkit/pivotkit/localcube"
)

// CubeFile is the name under which [Build] stores the cube.
const CubeFile = "shop.cub"

// Build writes the sample into a folder, builds its cube there, and returns the cube's path.
func Build(ctx context.Context, dir string) (string, error) {
	if err := Write(dir); err != nil {
		return "", err
	}
	def, err := localcube.ReadDefinition(filepath.Join(dir, DefinitionFile))
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, CubeFile)
	_, err = localcube.Build(ctx, def, path, localcube.BuildOptions{})
	return path, err
}

// Prepare makes a folder for [Build], unless that would replace someone's own files.
func Prepare(dir string) error {
	ours := 0
	for name, content := range Files() {
		found, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil && !bytes.Equal(found, content) {
			return fmt.Errorf("%s is not the sample's, and would be replaced; choose another folder", filepath.Join(dir, name))
		} else if err == nil {
			ours++
		}
	}
	if _, err := os.Stat(filepath.Join(dir, CubeFile)); err == nil && ours == 0 {
		return fmt.Errorf("%s would be replaced; choose another folder", filepath.Join(dir, CubeFile))
	}
	return os.MkdirAll(dir, 0o777)
}
