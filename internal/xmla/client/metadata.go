package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// discover reads a rowset past the cache.
func (c *Client) discover(ctx context.Context, rowset string, restrictions []field) ([]Row, error) {
	result, err := c.ask(ctx, request{rowset: rowset, restrictions: restrictions})
	if err != nil {
		return nil, err
	}
	return rowsOf(result.Table), nil
}

func (c *Client) discoverCached(ctx context.Context, rowset string, restrictions []field) ([]Row, error) {
	result, err := c.askCached(ctx, request{rowset: rowset, restrictions: restrictions})
	if err != nil {
		return nil, err
	}
	return rowsOf(result.Table), nil
}

// within restricts a rowset to the database, and to a cube unless that is "".
func (c *Client) within(cube string, more ...field) []field {
	restrictions := []field{{"CATALOG_NAME", c.options.Catalog}}
	if cube != "" {
		restrictions = append(restrictions, field{"CUBE_NAME", cube})
	}
	return append(restrictions, more...)
}

// Cubes describes every cube of the database.
func (c *Client) Cubes(ctx context.Context) ([]*olap.CubeInfo, error) { return c.describe(ctx, "") }

// Cube describes the cube with a name, in any letter case. With "" the database
// must have just one.
func (c *Client) Cube(ctx context.Context, name string) (*olap.CubeInfo, error) {
	rows, err := c.discoverCached(ctx, "MDSCHEMA_CUBES", c.within(""))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, row := range rows {
		own := row.Text("CUBE_NAME")
		if strings.EqualFold(own, name) || strings.EqualFold(uniqueName(own), name) || name == "" && len(rows) == 1 {
			cubes, err := c.describe(ctx, own)
			if err != nil || len(cubes) > 0 {
				return firstOf(cubes), err
			}
		}
		names = append(names, own)
	}
	if name == "" {
		return nil, errs.New(olap.ErrBadRequest, "name one of the server's cubes: %s", strings.Join(names, ", "))
	}
	unknown := errs.New(olap.ErrUnknownName, "there is no cube %s", uniqueName(name))
	unknown.Suggestion = suggest.Nearest(name, slices.Values(names))
	return nil, unknown
}

func firstOf(cubes []*olap.CubeInfo) *olap.CubeInfo {
	if len(cubes) == 0 {
		return nil
	}
	return cubes[0]
}

// MeasureRows returns a cube's MDSCHEMA_MEASURES, which tells more of how the
// server aggregates than [olap.MeasureInfo] can hold.
func (c *Client) MeasureRows(ctx context.Context, cube string) ([]Row, error) {
	return c.discoverCached(ctx, "MDSCHEMA_MEASURES", c.within(cube, c.hiddenToo("MEASURE_VISIBILITY")...))
}

// hiddenToo asks for hidden objects as well as visible ones.
func (c *Client) hiddenToo(restriction string) []field {
	if c.maker == Mondrian {
		return nil
	}
	return []field{{restriction, "3"}}
}

// metadataStep adds one rowset to the cubes that earlier steps have begun.
type metadataStep struct {
	rowset       string
	restrictions []field
	orderBy      string
	optional     bool // older servers lack the rowset
	add          func(*olap.CubeInfo, Row)
}

func (c *Client) metadataSteps() []metadataStep {
	steps := []metadataStep{
		{"MDSCHEMA_DIMENSIONS", c.hiddenToo("DIMENSION_VISIBILITY"), "DIMENSION_ORDINAL", false, addDimension},
		{"MDSCHEMA_HIERARCHIES", c.hiddenToo("HIERARCHY_VISIBILITY"), "HIERARCHY_ORDINAL", false, addHierarchy},
		{"MDSCHEMA_LEVELS", c.hiddenToo("LEVEL_VISIBILITY"), "LEVEL_NUMBER", false, addLevel},
		{"MDSCHEMA_PROPERTIES", []field{{"PROPERTY_TYPE", "1"}}, "", true, addProperty},
		{"MDSCHEMA_MEASURES", c.hiddenToo("MEASURE_VISIBILITY"), "", false, addMeasure},
		{"MDSCHEMA_SETS", nil, "", true, addSet},
	}
	if c.maker == Mondrian { // it lists measures by name, and only as members in the cube's order
		return append(steps,
			metadataStep{"MDSCHEMA_MEMBERS", []field{{"HIERARCHY_UNIQUE_NAME", "[Measures]"}}, "MEMBER_ORDINAL", true, moveMeasureLast})
	}
	return append(steps,
		metadataStep{"MDSCHEMA_MEASUREGROUP_DIMENSIONS", nil, "", true, addLink},
		metadataStep{"MDSCHEMA_KPIS", nil, "", true, addKPI})
}

// description is the subject of one cube's description, by its name, or of all if that is "".
type description string

// describe describes one cube, or all if that is "". The caller must not change the result.
func (c *Client) describe(ctx context.Context, only string) ([]*olap.CubeInfo, error) {
	v, err := c.metadataVersion(ctx)
	if err != nil {
		return nil, err
	}
	e, _, err := c.remember(ctx, v, description(only), func(ctx context.Context) (*entry, error) { return c.readCubes(ctx, only) })
	if err != nil {
		return nil, err
	}
	return e.value.([]*olap.CubeInfo), nil
}

// readCubes returns the entry of a [description].
func (c *Client) readCubes(ctx context.Context, only string) (*entry, error) {
	const bytesPerRow = 1 << 10
	rows, err := c.discoverCached(ctx, "MDSCHEMA_CUBES", c.within(""))
	if err != nil {
		return nil, err
	}
	read := len(rows)
	var cubes []*olap.CubeInfo
	byName := map[string]*olap.CubeInfo{}
	for _, row := range rows {
		if name := row.Text("CUBE_NAME"); row.Text("CUBE_TYPE") != "DIMENSION" && (only == "" || only == name) {
			byName[name] = &olap.CubeInfo{Named: row.named("CUBE")}
			cubes = append(cubes, byName[name])
		}
	}
	for _, step := range c.metadataSteps() {
		rows, err := c.discover(ctx, step.rowset, c.within(only, step.restrictions...))
		if lacking := step.optional && c.maker != Pivotkit && isRefusal(err); err != nil && !lacking {
			return nil, err
		}
		read += len(rows)
		slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Int(step.orderBy), b.Int(step.orderBy)) })
		for _, row := range rows {
			if cube := byName[row.Text("CUBE_NAME")]; cube != nil {
				step.add(cube, row)
			}
		}
	}
	return &entry{value: cubes, bytes: entryBytes + bytesPerRow*int64(read)}, nil
}

// isRefusal reports whether the server understood a request and turned it down.
func isRefusal(err error) bool {
	return errors.Is(err, olap.ErrEvaluation) || errors.Is(err, olap.ErrUnknownName) || errors.Is(err, olap.ErrSyntax)
}

// Functions lists the server's functions.
func (c *Client) Functions(ctx context.Context) ([]olap.FunctionInfo, error) {
	rows, err := c.discoverCached(ctx, "MDSCHEMA_FUNCTIONS", nil)
	var functions []olap.FunctionInfo
	for _, row := range rows {
		name := row.Text("FUNCTION_NAME")
		params := strings.TrimPrefix(row.Text("PARAMETER_LIST"), "(none)")
		f := olap.FunctionInfo{
			Name: name, Family: row.Text("INTERFACE_NAME"), Receiver: row.Text("OBJECT"),
			Signature: name + "(" + params + ")", Doc: row.Text("DESCRIPTION"),
		}
		if t := soap.TypeOfData(row.Int("RETURN_TYPE")); t != olap.Empty {
			f.Returns = t.String()
		}
		if c.maker == Pivotkit {
			f.Signature = row.Text("SIGNATURE")
			f.Returns = row.Text("RETURNS")
			f.Example = row.Text("EXAMPLE")
		}
		functions = append(functions, f)
	}
	return functions, err
}
