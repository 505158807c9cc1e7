package delta

import (
	"errors"
	"fmt"
	"os"

	"github.com/pivotkit/pivotkit/olap"
)

// Parquet is an open Parquet file with nested columns.
type Parquet interface {
	// Lists returns the values of a field in each row. A row with a null or an empty
	// list has one empty value. The path leaves out the groups that wrap the elements
	// of lists and maps, as "add.partitionValues.key" does. A field that the file
	// lacks has no rows.
	Lists(path string) ([][]olap.Value, error)
}

// OpenParquet reads a file that the caller keeps open.
type OpenParquet func(*os.File) (Parquet, error)

// checkpoint reads the fields of a checkpoint's rows, and keeps the first error.
type checkpoint struct {
	file   Parquet
	fields map[string][][]olap.Value
	err    error
}

func (c *checkpoint) field(path string) [][]olap.Value {
	rows, ok := c.fields[path]
	if !ok && c.err == nil {
		rows, c.err = c.file.Lists(path)
		c.fields[path] = rows
	}
	return rows
}

func (c *checkpoint) values(path string, row int) []olap.Value {
	if rows := c.field(path); row < len(rows) {
		return rows[row]
	}
	return []olap.Value{{}}
}

func (c *checkpoint) value(path string, row int) olap.Value { return c.values(path, row)[0] }

func (c *checkpoint) list(path string, row int) (list []string) {
	for _, v := range c.values(path, row) {
		if !v.IsEmpty() {
			list = append(list, v.String())
		}
	}
	return list
}

func (c *checkpoint) dictionary(path string, row int) map[string]string {
	keys := c.values(path+".key", row)
	values := c.values(path+".value", row)
	if len(keys) != len(values) {
		c.err = errors.Join(c.err, fmt.Errorf("%s is damaged", path))
		return nil
	}
	entries := map[string]string{}
	for i, key := range keys {
		if !key.IsEmpty() {
			entries[key.String()] = values[i].String()
		}
	}
	return entries
}

// rowsWith returns the rows that have a field.
func (c *checkpoint) rowsWith(path string) (rows []int) {
	for row, values := range c.field(path) {
		if !values[0].IsEmpty() {
			rows = append(rows, row)
		}
	}
	return rows
}

// checkpointActions returns the actions of a checkpoint that matter to a reader.
func checkpointActions(file Parquet) (actions []action, err error) {
	c := &checkpoint{file: file, fields: map[string][][]olap.Value{}}
	for _, row := range c.rowsWith("add.path") {
		add := &fileAction{Path: c.value("add.path", row).String(), PartitionValues: c.dictionary("add.partitionValues", row)}
		if c.value("add.deletionVector.storageType", row).String() != "" {
			add.DeletionVector = &struct{}{}
		}
		actions = append(actions, action{Add: add})
	}
	for _, row := range c.rowsWith("sidecar.path") {
		actions = append(actions, action{Sidecar: &fileAction{Path: c.value("sidecar.path", row).String()}})
	}
	for _, row := range c.rowsWith("metaData.schemaString") {
		m := &metadata{
			SchemaString:     c.value("metaData.schemaString", row).String(),
			PartitionColumns: c.list("metaData.partitionColumns", row),
			Configuration:    c.dictionary("metaData.configuration", row),
		}
		m.Format.Provider = c.value("metaData.format.provider", row).String()
		actions = append(actions, action{MetaData: m})
	}
	for _, row := range c.rowsWith("protocol.minReaderVersion") {
		version := int(c.value("protocol.minReaderVersion", row).Float())
		actions = append(actions, action{Protocol: &protocol{version, c.list("protocol.readerFeatures", row)}})
	}
	return actions, c.err
}
