package save

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// levelCells is the most members that a level may have for its computed cells to be compared.
const levelCells = 1000

func ask(ctx context.Context, session *engine.Session, snapshot olap.Snapshot, mdx string) (*olap.Cellset, error) {
	statement, err := mdxparse.Parse(mdx)
	if err != nil {
		return nil, err
	}
	return run.Evaluate(ctx, session, snapshot, statement)
}

// computedMeasures names the measures of a cube whose cells are more than totals of facts.
func computedMeasures(
	ctx context.Context, session *engine.Session, snapshot olap.Snapshot, cube *olap.Cube, scripted bool,
) (names []string, err error) {
	all, err := ask(ctx, session, snapshot, "SELECT [Measures].AllMembers ON 0, {} ON 1 FROM "+syntax.Quote(cube.Name))
	if err != nil {
		return nil, err
	}
	for _, tuple := range all.Axes[0].Tuples {
		if scripted || tuple[0].Kind == olap.FormulaMember {
			names = append(names, tuple[0].Name)
		}
	}
	return names, nil
}

func measureSet(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = "[Measures]." + syntax.Quote(name)
	}
	return "{" + strings.Join(quoted, ", ") + "}"
}

// cellComparison asks a file, and its origin under the selection's sets, for the
// same computed cells, each in its own names.
type cellComparison struct {
	*Comparison
	*matching
	part    *part
	origin  olap.Snapshot
	session *engine.Session

	// These are of the cube that is being compared.
	ours, theirs *engine.Inspection
	from, within string // what follows FROM, for the file and for the origin
	measures     []string
}

// compareCells adds the cells that formulas and scripts compute. One that fails
// for want of what the file leaves out is no difference.
func (j *Job) compareCells(ctx context.Context, result *Comparison, m *matching, p *part, selection *Selection) error {
	options := j.Options
	options.Now = time.Now()
	c := &cellComparison{Comparison: result, matching: m, part: p, origin: j.Origin, session: engine.NewSession(options)}
	for _, cube := range m.file.Schema().Cubes {
		name := cube.Name
		if selection.Cube != "" {
			name = selection.Cube
		}
		c.from = syntax.Quote(cube.Name)
		c.within = syntax.Quote(name)
		for _, set := range selection.Where {
			c.within = "(SELECT " + set + "\nON 0 FROM " + c.within + ")"
		}
		if err := c.compareCube(ctx, &cube, name); errs.IsMistake(err) {
			c.Differences = append(c.Differences, fmt.Sprintf("the calculations of cube %s cannot be compared: %v", cube.Name, err))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *cellComparison) compareCube(ctx context.Context, cube *olap.Cube, originName string) (err error) {
	from, err := findCube(c.origin.Schema(), originName)
	if err != nil {
		return err
	}
	c.measures, err = computedMeasures(ctx, c.session, c.file, cube, cube.Script+from.Script != "")
	if err != nil || len(c.measures) == 0 {
		return err
	}
	s := c.file.Schema()
	c.ours, err = engine.Inspect(ctx, c.file, cube.Name, calcs.List(s, cube))
	if err != nil {
		return err
	}
	defer c.ours.Close()
	c.theirs, err = engine.Inspect(ctx, c.origin, from.Name, nil)
	if err != nil {
		return err
	}
	defer c.theirs.Close()
	err = c.compareAlong(ctx, cube, nil)
	for l, level := range s.Levels {
		if err != nil || level.Count > levelCells || !slices.Contains(cube.Dimensions, s.Hierarchies[level.Hierarchy].Dimension) {
			continue
		}
		var members []calcs.Object
		for m := range survey.All(&level).Minus(level.Placeholders).Minus(level.DataMembers).All() {
			members = append(members, calcs.Object{
				Kind: calcs.MemberObject, Hierarchy: level.Hierarchy, Level: olap.LevelID(l), Ordinal: m,
			})
		}
		if members != nil {
			err = c.compareAlong(ctx, cube, members)
		}
	}
	return err
}

// names returns the unique names of the file's members, there and at the origin. It skips those that the origin has no more.
func (c *cellComparison) names(members []calcs.Object) (ours, theirs []string, err error) {
	for _, m := range members {
		counterpart := m
		if m.Kind == calcs.MemberObject {
			counterpart.Ordinal = c.inView(m.Level, []uint32{m.Ordinal})[0]
		}
		if counterpart.Ordinal == gone {
			continue
		}
		own, ourErr := c.ours.Name(m)
		other, theirErr := c.theirs.Name(c.part.view.Origin(counterpart))
		if err := errors.Join(ourErr, theirErr); err != nil {
			return nil, nil, err
		}
		ours = append(ours, own)
		theirs = append(theirs, other)
	}
	return ours, theirs, nil
}

// defaults returns the file's default members where they may not be the origin's, but for the hierarchy of some members.
func (c *cellComparison) defaults(cube *olap.Cube, along []calcs.Object) (members []calcs.Object) {
	s := c.file.Schema()
	for _, d := range cube.Dimensions {
		for _, h := range s.Dimensions[d].Hierarchies {
			m := c.ours.Default(h)
			from := &c.origin.Schema().Hierarchies[c.part.view.Origin(calcs.Object{Kind: calcs.AllObject, Hierarchy: h}).Hierarchy]
			plain := m.Kind == calcs.AllObject && from.DefaultMember == ""
			if !plain && m.Kind != calcs.CalculatedObject && (along == nil || along[0].Hierarchy != h) {
				members = append(members, m)
			}
		}
	}
	return members
}

// compareAlong compares the measures at some members of a level, or with none overall.
func (c *cellComparison) compareAlong(ctx context.Context, cube *olap.Cube, members []calcs.Object) error {
	ourRows, theirRows, err := c.names(members)
	if err != nil || members != nil && ourRows == nil {
		return err
	}
	ourSlicer, theirSlicer, err := c.names(c.defaults(cube, members))
	if err != nil {
		return err
	}
	var originals []string
	for _, name := range c.measures {
		originals = append(originals, cmp.Or(c.part.originals[name], name))
	}
	ours, err := ask(ctx, c.session, c.file, selectText(c.measures, ourRows, c.from, ourSlicer))
	if err != nil {
		return err
	}
	theirs, err := ask(ctx, c.session, c.origin, selectText(originals, theirRows, c.within, theirSlicer))
	if err != nil {
		return err
	}
	rowsOf := func(result *olap.Cellset) map[string][]olap.Cell {
		rows := map[string][]olap.Cell{}
		for i, cells := range slices.Collect(slices.Chunk(result.Cells, len(c.measures))) {
			name := ""
			if members != nil {
				name = result.Axes[1].Tuples[i][0].UniqueName
			}
			rows[name] = cells
		}
		return rows
	}
	if members == nil {
		ourRows = []string{""}
		theirRows = []string{""}
	}
	saved := rowsOf(ours)
	current := rowsOf(theirs)
	for i, name := range ourRows {
		if current[theirRows[i]] != nil {
			c.compareRow(name, saved[name], current[theirRows[i]])
		}
	}
	return nil
}

func selectText(measures, rows []string, from string, slicer []string) string {
	text := "SELECT " + measureSet(measures) + " ON 0"
	if rows != nil {
		text += ", {" + strings.Join(rows, ", ") + "} ON 1"
	}
	text += " FROM " + from
	if slicer != nil {
		text += " WHERE (" + strings.Join(slicer, ", ") + ")"
	}
	return text
}

func (c *cellComparison) compareRow(member string, saved, current []olap.Cell) {
	if member != "" {
		member = " for " + member
	}
	for i, ours := range saved {
		theirs := current[i]
		if isMissing(ours) {
			continue
		}
		c.Totals++
		if (ours.Err == nil) != (theirs.Err == nil) || !agree(ours.Value, theirs.Value) {
			c.Differences = append(c.Differences, fmt.Sprintf("%s%s comes to %s in the file and %s at the origin",
				syntax.Quote(c.measures[i]), member, shownCell(ours), shownCell(theirs)))
		}
	}
}

func shownCell(cell olap.Cell) string {
	if cell.Err != nil {
		return "an error (" + cell.Err.Message + ")"
	}
	return shown(cell.Value)
}
