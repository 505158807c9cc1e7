package discover

import (
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// object is what one row describes. A table's columns know which fields it sets.
type object struct {
	*place
	named    *olap.Named // the row's own subject
	measure  *olap.MeasureInfo
	member   *olap.Member
	set      *olap.SetInfo
	kpi      *olap.KPI
	group    *olap.GroupInfo
	function *olap.FunctionInfo
	fields   []olap.Value // in a rowset that is a plain list
}

// place is where an object lies, as deep as that is known.
type place struct {
	database  *Database
	cube      *olap.CubeInfo
	dimension *olap.DimensionInfo
	hierarchy *olap.HierarchyInfo
	level     *olap.LevelInfo
	ordinal   int // of the last of these, among its like in the cube or the hierarchy
}

// eachDatabase lists the catalogs that a request is about.
func eachDatabase(q *query) (objects []object, err error) {
	_, restricted := q.restrictions["CATALOG_NAME"]
	for _, name := range q.server.Catalogs {
		if !q.admits("CATALOG_NAME", name) || !restricted && q.server.Catalog != "" && !strings.EqualFold(name, q.server.Catalog) {
			continue
		}
		database, err := q.server.Open(q.ctx, name)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object{place: &place{database: database}})
	}
	return objects, nil
}

// under returns a lister of the objects that lie in each object of another.
func under(parents func(*query) ([]object, error), children func(*query, place) ([]object, error)) func(*query) ([]object, error) {
	return func(q *query) (objects []object, err error) {
		above, err := parents(q)
		for _, parent := range above {
			if err := q.ctx.Err(); err != nil {
				return nil, err
			}
			below, err := children(q, *parent.place)
			if err != nil {
				return nil, err
			}
			objects = append(objects, below...)
		}
		return objects, err
	}
}

func eachCube(q *query) ([]object, error) {
	return under(eachDatabase, func(q *query, at place) (objects []object, err error) {
		cubes, err := at.database.Cubes(q.ctx)
		for _, cube := range cubes {
			if q.admits("CUBE_NAME", cube.Name) {
				objects = append(objects, object{place: &place{database: at.database, cube: cube}, named: &cube.Named})
			}
		}
		return objects, err
	})(q)
}

func dimensionsIn(q *query, at place) (objects []object, err error) {
	for i := range at.cube.Dimensions {
		if d := &at.cube.Dimensions[i]; q.admits("DIMENSION_UNIQUE_NAME", d.UniqueName) {
			objects = append(objects, object{
				place: &place{database: at.database, cube: at.cube, dimension: d, ordinal: i}, named: &d.Named,
			})
		}
	}
	return objects, nil
}

func hierarchiesIn(q *query, at place) (objects []object, err error) {
	ordinal := 0
	for i := range at.cube.Dimensions {
		d := &at.cube.Dimensions[i]
		for j := range d.Hierarchies {
			if h := &d.Hierarchies[j]; q.admits("DIMENSION_UNIQUE_NAME", d.UniqueName) && q.admits("HIERARCHY_UNIQUE_NAME", h.UniqueName) {
				objects = append(objects, object{place: &place{at.database, at.cube, d, h, nil, ordinal}, named: &h.Named})
			}
			ordinal++
		}
	}
	return objects, nil
}

func levelsIn(_ *query, at place) (objects []object, err error) {
	for i := range at.hierarchy.Levels {
		level := &at.hierarchy.Levels[i]
		objects = append(objects, object{place: &place{at.database, at.cube, at.dimension, at.hierarchy, level, i}, named: &level.Named})
	}
	return objects, nil
}

// list returns a lister of fixed rows.
func list(rows ...[]olap.Value) func(*query) ([]object, error) {
	return func(*query) (objects []object, err error) {
		for _, fields := range rows {
			objects = append(objects, object{fields: fields})
		}
		return objects, nil
	}
}
