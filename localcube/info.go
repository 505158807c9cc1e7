package localcube

import (
	"context"
	"fmt"
	"os"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// FileInfo describes the newest version of a cube file.
type FileInfo struct {
	Format     int   // the version of the file format
	Bytes      int64 // the file's size
	Version    *olap.Version
	Schema     *olap.Schema
	Definition *Definition // the recipe, without passwords; a copy has only a name
	Partitions []PartitionInfo
	// Unprocessed names the dimensions that have yet to be read.
	Unprocessed []string
}

// PartitionInfo describes a part of a measure group's facts.
type PartitionInfo struct {
	Group        string
	Name         string // "" if it is not yet known which partitions the group has
	Storage      definition.Storage
	Processed    bool
	Rows, Bytes  int64
	Aggregations []AggregationInfo
}

// AggregationInfo describes some totals that were computed ahead.
type AggregationInfo struct {
	Name        string
	Rows, Bytes int64
}

// Info describes a cube file. It contacts no source.
func Info(ctx context.Context, path string) (*FileInfo, error) {
	file, err := reader.Open(path, reader.Options{})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	snapshot, err := file.Pin(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	c := snapshot.Stored().Catalog()
	info := &FileInfo{Format: snapshot.Format(), Bytes: stat.Size(), Version: snapshot.Version(), Schema: snapshot.Schema()}
	if info.Definition, err = catalog.ReadJSON[Definition](snapshot.Stored().Blobs(), c.Recipe); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	for _, o := range c.DimensionTables {
		if !o.Processed {
			info.Unprocessed = append(info.Unprocessed, o.Name)
		}
	}
	for _, g := range c.Groups {
		info.Partitions = append(info.Partitions, describePartitions(g)...)
	}
	return info, nil
}

func describePartitions(g *catalog.Group) (all []PartitionInfo) {
	for _, p := range g.Partitions {
		info := PartitionInfo{
			Group: g.Name, Name: p.Name, Storage: p.Storage, Processed: p.Processed, Rows: p.Rows, Bytes: p.Bytes,
		}
		for _, a := range p.Aggregations {
			info.Aggregations = append(info.Aggregations, AggregationInfo{Name: a.Name, Rows: a.Rows, Bytes: a.Bytes})
		}
		all = append(all, info)
	}
	if g.Pending {
		all = append(all, PartitionInfo{Group: g.Name})
	}
	return all
}
