package localcube

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/ddl"
	"github.com/pivotkit/pivotkit/localcube/internal/define/mondrian"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/define/yaml"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Definition is the recipe for a cube file. Package [definition] has its parts.
type Definition = definition.Definition

// maxDefinitionFile keeps a data file with the wrong ending from being parsed.
// [ParseDefinition] takes any size.
const maxDefinitionFile = 16 << 20

// ReadDefinition reads and checks a YAML definition or a Mondrian 3 schema of
// up to 16 MiB. Its paths are relative to its folder, which is also its source
// if it names none. A mistake comes as a [*definition.Error].
func ReadDefinition(path string) (*Definition, error) {
	file, err := safefile.OpenOther(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxDefinitionFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxDefinitionFile {
		return nil, fmt.Errorf("%w: %s has over %d MiB, too much for a definition", olap.ErrLimit, path, maxDefinitionFile>>20)
	}
	def, err := ParseDefinition(path, data)
	if err != nil {
		return nil, err
	}
	def.Source = cmp.Or(def.Source, ".")
	def.Dir, err = filepath.Abs(filepath.Dir(path))
	return def, err
}

// ParseDefinition is [ReadDefinition] for text in memory. Messages call it by
// name. It is a Mondrian schema if name ends in .xml or it starts with "<".
func ParseDefinition(name string, data []byte) (*Definition, error) {
	read := yaml.Read
	if strings.EqualFold(filepath.Ext(name), ".xml") || bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")) {
		read = mondrian.Read
	}
	def, err := read(name, data)
	if err != nil {
		return nil, err
	}
	if _, err := resolve.Resolve(def); err != nil {
		return nil, err
	}
	return def, nil
}

// DefinitionOf returns the definition that CREATE CUBE and INSERT INTO make over
// a data file, a folder of them or a database URL.
func DefinitionOf(createCube, insertInto mdxparse.Statement, location string) (*Definition, error) {
	create, creates := createCube.(*syntax.CreateCube)
	insert, inserts := insertInto.(*syntax.InsertInto)
	if !creates || !inserts {
		return nil, errs.New(olap.ErrBadRequest, "a definition needs a CREATE CUBE statement, and then an INSERT INTO")
	}
	def, err := ddl.Definition(create, insert, location)
	if err != nil {
		return nil, err
	}
	if _, err := resolve.Resolve(def); err != nil {
		return nil, err
	}
	return def, nil
}

// FormatDefinition returns a definition as tidy YAML, with its warnings as
// comments at the top. Passwords are left out.
func FormatDefinition(def *Definition) []byte { return yaml.Write(def) }
