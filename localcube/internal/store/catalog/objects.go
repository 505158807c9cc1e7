package catalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// Object is a part of a version that can be made again on its own.
type Object struct {
	Name string // for people: "partition Sales/Jan 2024"
	// Target and Type are the processing that makes it again. A Type of ""
	// stands for a new build.
	Target, Type string

	Refs      []Ref           // plain blobs
	Tables    []Ref           // directories of segments
	Dimension *DimensionTable // the owner of a [Directory], or nil
}

// Objects divides a version's blobs by what they belong to.
func (c *Catalog) Objects() []Object {
	shared := Object{Name: "the keys of the facts", Type: "full", Refs: []Ref{c.Ledger}}
	for _, keys := range c.Keys {
		shared.Refs = append(shared.Refs, keys.Refs()...)
	}
	for _, g := range c.Groups {
		shared.Refs = slices.AppendSeq(shared.Refs, maps.Values(g.Aliases))
	}
	objects := []Object{{Name: "the definition", Refs: []Ref{c.Recipe}}, shared}
	for _, o := range c.DimensionTables {
		if o.Processed {
			refs := slices.AppendSeq(append(o.Input.Rows.Refs(), o.Shapes, o.Directory), maps.Values(o.Bindings))
			objects = append(objects, Object{Name: "dimension " + o.Name, Type: "full", Refs: refs, Dimension: o})
		}
	}
	for _, g := range c.Groups {
		for _, b := range g.Bridges {
			objects = append(objects, Object{Name: "a bridge of " + g.Name, Type: "full", Refs: append(b.Input.Rows.Refs(), b.Pairs)})
		}
		for _, p := range g.Partitions {
			name := g.Name + "/" + p.Name
			facts := Object{Name: "partition " + name, Target: name, Type: "full", Refs: []Ref{p.Used}, Tables: []Ref{p.Facts}}
			totals := Object{Name: "the aggregations of " + name, Target: name, Type: "indexes"}
			for _, a := range p.Aggregations {
				totals.Tables = append(totals.Tables, a.Table)
			}
			objects = append(objects, facts, totals)
		}
	}
	for _, a := range c.Attachments {
		objects = append(objects, Object{Name: a.String(), Refs: a.Blobs})
	}
	return objects
}

// Fragments returns the blobs that only a version's ledger refers to.
func (c *Catalog) Fragments(ledger *Ledger) Object {
	shared := map[Ref]bool{}
	for _, g := range c.Groups {
		for _, p := range g.Partitions {
			shared[p.Facts] = true
			shared[p.Used] = true
		}
	}
	o := Object{Name: "the record of what was read", Type: "full"}
	for _, g := range ledger.Groups {
		for _, source := range g.Sources {
			for _, addition := range source.Additions {
				o.Refs = append(o.Refs, addition.Hashes...)
			}
			for _, p := range source.Fragments {
				if !shared[p.Used] {
					o.Refs = append(o.Refs, p.Used)
				}
				if !shared[p.Facts] {
					o.Tables = append(o.Tables, p.Facts)
				}
			}
		}
	}
	return o
}

// Open reads an object's directories. It returns all of its plain blobs, the
// directories among them, and its tables.
func (o *Object) Open(blobs blobfile.Blobs) (refs []Ref, tables []*segment.Table, err error) {
	refs = slices.Concat(o.Refs, o.Tables)
	if o.Dimension != nil {
		directory, err := o.Dimension.ReadDirectory(blobs)
		if err != nil {
			return nil, nil, err
		}
		refs = append(refs, directory.Refs()...)
	}
	for _, ref := range o.Tables {
		if !ref.IsZero() {
			table, err := ReadTable(blobs, ref)
			if err != nil {
				return nil, nil, err
			}
			tables = append(tables, table)
		}
	}
	return slices.DeleteFunc(refs, Ref.IsZero), tables, nil
}

// ReadTable reads a directory of segments.
func ReadTable(blobs blobfile.Blobs, ref Ref) (*segment.Table, error) {
	data, err := ref.Read(blobs)
	if err != nil {
		return nil, err
	}
	return segment.ParseTable(data)
}

// Blobs lists the ids of all that some objects need.
func Blobs(blobs blobfile.Blobs, objects []Object) (ids []int64, err error) {
	for _, object := range objects {
		refs, tables, err := object.Open(blobs)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Name, err)
		}
		for _, ref := range refs {
			ids = append(ids, ref.ID)
		}
		for _, table := range tables {
			ids = append(ids, table.Blobs()...)
		}
	}
	return ids, nil
}
