package main

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/definition"
)

// relativePath returns the path that a location names, if that is a relative one.
func relativePath(location string) (path string, ok bool) {
	_, path = connstring.SplitLocation(location)
	return path, path != "" && !filepath.IsAbs(path)
}

// spelledLike writes a path in place of a location's. A SQLite URL stays one, as that says what the file is before it is opened.
func spelledLike(location, path string) string {
	if scheme, _ := connstring.SplitLocation(location); strings.HasPrefix(scheme, "sqlite") {
		path = strings.NewReplacer("%", "%25", "?", "%3F").Replace(filepath.ToSlash(path))
		if strings.HasPrefix(path, "//") { // a network share, whose slashes are not the URL's own
			return scheme + "://" + path
		}
		return scheme + ":" + path
	}
	return path
}

// absolute makes a location from the command line mean the same from any folder.
func absolute(location string) (string, error) {
	path, ok := relativePath(location)
	if !ok {
		return location, nil
	}
	path, err := filepath.Abs(path)
	return spelledLike(location, path), err
}

// rebase makes the sources of a definition that lies in one folder mean the same from another.
func rebase(def *localcube.Definition, from, to string) error {
	relatively := !filepath.IsAbs(from)
	from, fromErr := filepath.Abs(from)
	to, err := filepath.Abs(to)
	if err := errors.Join(fromErr, err); err != nil {
		return err
	}
	for _, location := range sourcesOf(def) {
		if path, ok := relativePath(*location); ok {
			path = filepath.Join(from, path)
			if relative, err := filepath.Rel(to, path); err == nil && relatively {
				path = filepath.ToSlash(relative)
			}
			*location = spelledLike(*location, path)
		}
	}
	return nil
}

func sourcesOf(def *localcube.Definition) []*string {
	sources := []*string{&def.Source}
	listed := func(p definition.Partitions) {
		for i := range p.List {
			sources = append(sources, &p.List[i].Source)
		}
	}
	for i := range def.Tables {
		sources = append(sources, &def.Tables[i].Source)
	}
	for _, cube := range def.Cubes {
		listed(cube.Partitions)
		for _, group := range cube.Groups {
			listed(group.Partitions)
		}
	}
	return sources
}
