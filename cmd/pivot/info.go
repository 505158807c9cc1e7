package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

type infoCommand struct {
	File         string `arg:"" help:"The cube file."`
	Aggregations bool   `xor:"part" help:"List each aggregation."`
	Definition   bool   `xor:"part" help:"Print the definition that the file keeps, as YAML."`
}

func (c *infoCommand) Run(ctx context.Context, env *environment) error {
	info, err := localcube.Info(ctx, c.File)
	if err != nil {
		return err
	}
	origin, err := localcube.ProvenanceOf(c.File)
	if err != nil {
		return err
	}
	if c.Definition && origin != nil {
		return fmt.Errorf("%s was saved from another cube, and keeps no definition", c.File)
	} else if c.Definition {
		_, err := env.stdout.Write(localcube.FormatDefinition(info.Definition))
		return err
	}
	sections := [][][]string{c.heading(info, origin)}
	for i := range info.Schema.Cubes {
		sections = append(sections, cubeRows(info.Schema, &info.Schema.Cubes[i]))
	}
	sections = append(sections, partitionRows(info))
	if c.Aggregations {
		sections = [][][]string{aggregationRows(info)}
	}
	for i, rows := range sections {
		if i > 0 {
			fmt.Fprintln(env.stdout)
		}
		if err := writeColumns(env.stdout, rows); err != nil {
			return err
		}
	}
	return nil
}

func (c *infoCommand) heading(info *localcube.FileInfo, saved *localcube.Provenance) [][]string {
	rows := [][]string{
		{"File", fmt.Sprintf("%s, %s, format %d", c.File, sizeText(info.Bytes), info.Format)},
		{"Database", info.Schema.Name},
		{"Version", info.Version.ID + " of " + info.Version.Time.Local().Format(time.DateTime)},
	}
	if saved != nil {
		rows = append(rows, []string{"Saved from", saved.Connection + " at " + saved.Time.Local().Format(time.DateTime)})
		if saved.Covers != "" {
			rows = append(rows, []string{"Covers", saved.Covers})
		}
	} else if _, relative := relativePath(info.Definition.Source); relative {
		rows = append(rows, []string{"Source", info.Definition.Source + " in " + info.Definition.Dir})
	} else if source := info.Definition.Source; source != "" {
		rows = append(rows, []string{"Source", source})
	}
	for _, name := range info.Unprocessed {
		rows = append(rows, []string{"Not processed", "dimension " + name})
	}
	return rows
}

func cubeRows(s *olap.Schema, cube *olap.Cube) [][]string {
	var measures []string
	for _, m := range cube.Measures {
		measures = append(measures, s.Measures[m].Name)
	}
	for _, m := range cube.Calculated {
		if m.Parent == "" || strings.EqualFold(strings.Trim(m.Parent, "[]"), "Measures") {
			measures = append(measures, m.Name)
		}
	}
	rows := [][]string{{"Cube", cube.Name}, {"  Measures", strings.Join(measures, ", ")}}
	for _, d := range cube.Dimensions {
		for _, h := range s.Dimensions[d].Hierarchies {
			name := s.Dimensions[d].Name
			if own := s.Hierarchies[h].Name; own != name {
				name += "." + own
			}
			var levels []string
			for _, l := range s.Hierarchies[h].Levels {
				levels = append(levels, fmt.Sprintf("%s (%s)", s.Levels[l].Name, humanize.Comma(int64(s.Levels[l].Count))))
			}
			rows = append(rows, []string{"  " + name, strings.Join(levels, " > ")})
		}
	}
	return rows
}

func partitionName(p localcube.PartitionInfo) string {
	if p.Name == "" {
		return p.Group
	}
	return p.Group + "/" + p.Name
}

func partitionRows(info *localcube.FileInfo) [][]string {
	rows := [][]string{{"Partition", "Storage", "Rows", "Size", "Aggregations"}}
	for _, p := range info.Partitions {
		count := humanize.Comma(p.Rows)
		size := sizeText(p.Bytes)
		aggregations := strconv.Itoa(len(p.Aggregations))
		if !p.Processed {
			count = "not processed"
			size = ""
			aggregations = ""
		} else if p.Rows < 0 {
			count = "in the source"
			size = ""
		}
		rows = append(rows, []string{partitionName(p), string(p.Storage), count, size, aggregations})
	}
	return rows
}

func aggregationRows(info *localcube.FileInfo) [][]string {
	rows := [][]string{{"Partition", "Aggregation", "Rows", "Size"}}
	for _, p := range info.Partitions {
		for _, a := range p.Aggregations {
			rows = append(rows, []string{partitionName(p), a.Name, humanize.Comma(a.Rows), sizeText(a.Bytes)})
		}
	}
	return rows
}
