package provider

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/recipe"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/localcube"
)

// openLocal opens the cube file that Data Source names, or builds one from what it names.
func (db *database) openLocal(ctx context.Context) (err error) {
	config := &db.config
	db.path = config.DataSource
	if db.rows, err = connstring.SourceLocation(config.SourceDSN, config.SourceDSNSuffix); err != nil {
		return badSetting("%v", err)
	}
	switch statements := config.CreateCube+config.InsertInto != ""; {
	case (statements || config.SourceDSN != "") && isData(db.path):
		return badSetting("with Source_DSN, Data Source names the cube file to build, and %s is data", withoutCredentials(db.path))
	case statements && (!config.UseExistingFile || !exists(db.path)):
		if err := db.buildFromProperties(ctx); err != nil {
			return err
		}
	case config.SourceDSN != "" && !exists(db.path):
		db.main = localSource(&lateFile{path: db.path, options: db.openOptions()}, config)
		return nil
	case isData(db.path):
		if err := db.buildTemporary(ctx); err != nil {
			return err
		}
	}
	file, err := localcube.Open(db.path, db.openOptions())
	if errors.Is(err, os.ErrNotExist) && filepath.Ext(db.path) == "" {
		return fmt.Errorf("%w (for a server, give its URL: ws://HOST:PORT/sync or http://HOST:PORT/xmla)", err)
	}
	if err != nil {
		return err
	}
	db.main = localSource(file, config)
	return nil
}

// openOptions trusts a file with its sources if the connection itself has named them.
func (db *database) openOptions() localcube.OpenOptions {
	return localcube.OpenOptions{AllowSources: db.config.AllowSources || db.scratch != "" || db.rows != "", Location: db.rows}
}

// isData reports whether a data source names rows or a definition, and not a cube file.
func isData(source string) bool {
	switch strings.ToLower(filepath.Ext(source)) {
	case ".csv", ".tsv", ".tab", ".psv", ".txt", ".gz", ".xlsx", ".xlsm", ".parquet", ".db", ".sqlite", ".sqlite3", ".yaml", ".yml", ".xml":
		return true
	}
	info, err := os.Stat(source)
	return err == nil && info.IsDir() || err != nil && strings.Contains(source, "://")
}

// buildTemporary builds, or builds again, a cube that lasts as long as the connection.
func (db *database) buildTemporary(ctx context.Context) error {
	def, err := recipe.Load(ctx, db.config.DataSource, localcube.InferOptions{})
	if err != nil {
		return err
	}
	if db.scratch == "" {
		if db.scratch, err = os.MkdirTemp("", "pivot-"); err != nil {
			return err
		}
		db.path = filepath.Join(db.scratch, "temporary.cub")
	}
	report, err := localcube.Build(ctx, def, db.path, localcube.BuildOptions{NoAggregations: true})
	if err == nil {
		db.warn(report.Warnings...)
	}
	return err
}

func (db *database) removeScratch() error {
	if db.scratch == "" {
		return nil
	}
	return os.RemoveAll(db.scratch)
}

func (db *database) buildFromProperties(ctx context.Context) error {
	create, err := parseAs[*syntax.CreateCube](db, "CreateCube", db.config.CreateCube, "CREATE CUBE")
	if err != nil {
		return err
	}
	insert, err := parseAs[*syntax.InsertInto](db, "InsertInto", db.config.InsertInto, "INSERT INTO")
	if err != nil {
		return err
	}
	return db.buildFromStatements(ctx, create, insert)
}

func parseAs[T syntax.Statement](db *database, key, text, want string) (tree T, err error) {
	if text == "" {
		return tree, badSetting("CreateCube and InsertInto go together, and %s is missing", key)
	}
	parsed, err := db.config.Limits.syntax().Parse(text)
	if err != nil {
		return tree, fmt.Errorf("%s: %w", key, err)
	}
	tree, ok := parsed.(T)
	if !ok {
		return tree, badSetting("%s must be one %s statement", key, want)
	}
	return tree, nil
}

func (db *database) buildFromStatements(ctx context.Context, create *syntax.CreateCube, insert *syntax.InsertInto) error {
	if db.config.SourceDSN == "" {
		return run.ErrNoRows
	}
	def, err := localcube.DefinitionOf(create, insert, db.rows)
	if err != nil {
		return err
	}
	report, err := localcube.Build(ctx, def, db.path, localcube.BuildOptions{})
	if err == nil {
		db.warn(report.Warnings...)
	}
	return err
}

// rebuild makes a local cube anew for REFRESH CUBE. Spreadsheets send that
// statement unasked, so a file is not trusted to name its own sources.
func (db *database) rebuild(ctx context.Context) error {
	config := &db.config
	switch {
	case db.scratch != "":
		return db.buildTemporary(ctx)
	case db.path != "" && config.CreateCube != "":
		return db.buildFromProperties(ctx)
	case db.path != "" && db.openOptions().AllowSources:
		report, err := localcube.Refresh(ctx, db.path, localcube.ProcessOptions{Location: db.rows})
		if err == nil {
			db.warn(report.Warnings...)
		}
		return err
	}
	return nil
}
