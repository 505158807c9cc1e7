package olaptest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Next returns a later version of a [Random] database, with some one change.
func (db *Database) Next(r *rand.Rand) *Database {
	switch r.IntN(6) {
	case 0:
		return db.Reshuffle(r)
	case 1:
		return db.Reformulate(r)
	}
	return db.Reload(r, olap.GroupID(r.IntN(len(db.Facts))), r.Uint32N(db.Schema.Levels[0].Count))
}

func (db *Database) later(r *rand.Rand) *Database {
	next := db.clone()
	next.Version.ID = fmt.Sprint("v", r.Uint64())
	next.Version.Time = db.Version.Time.Add(time.Hour)
	return next
}

// Reload returns a later version in which one year's partition has other facts.
func (db *Database) Reload(r *rand.Rand, g olap.GroupID, year uint32) *Database {
	next := db.later(r)
	builder{r, next}.load(g, year)
	return next
}

// Reformulate returns a later version in which a formula differs.
func (db *Database) Reformulate(r *rand.Rand) *Database {
	next := db.later(r)
	schema := *db.Schema
	schema.Cubes = slices.Clone(schema.Cubes)
	schema.Cubes[0].Calculated = slices.Clone(schema.Cubes[0].Calculated)
	schema.Cubes[0].Calculated[0].Formula += " + 1"
	next.Schema = &schema
	next.Version.Schema = olap.Stamp(r.Uint64())
	return next
}

// Reshuffle returns a later version in which the rows of [Geo] have moved among
// the members of [Size], and those have new names. No partition changes.
func (db *Database) Reshuffle(r *rand.Rand) *Database {
	next := db.later(r)
	schema := *db.Schema
	size := db.Level("Size")
	next.Schema = &schema
	next.Version.Dimensions[Geo] = olap.Stamp(r.Uint64())
	move := func(places []Place) []Place {
		places = slices.Clone(places)
		for i, p := range places {
			if p[size] != olap.None {
				places[i] = slices.Clone(p)
				places[i][size] = (p[size] + 1) % schema.Levels[size].Count
			}
		}
		return places
	}
	next.Rows[Geo] = move(db.Rows[Geo])
	next.Facts[Sales] = slices.Clone(db.Facts[Sales])
	for i, f := range next.Facts[Sales] {
		next.Facts[Sales][i].Places = move(f.Places)
	}
	var names []olap.Value
	for m := range schema.Levels[size].Count {
		names = append(names, olap.TextValue(fmt.Sprint("Size ", m, next.Version.ID)))
	}
	next.Fields[Column{size, olap.NameField}] = names
	return next
}
