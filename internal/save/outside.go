package save

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/failure"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// triedMembers is how many members of each sliced hierarchy formulas are tried at.
const triedMembers = 100

// formulasThatLookOutside names the calculated measures that have other values in
// a saved slice than at the origin under the same subselect, as last year's
// sales have in a file of this year. It tries them along the sliced hierarchies.
func (j *Job) formulasThatLookOutside(ctx context.Context, file olap.Snapshot, selection *Selection) (warnings []string, err error) {
	cube := &file.Schema().Cubes[0]
	var measures []string
	for _, m := range cube.Calculated {
		if m.Parent == "" && !m.Hidden {
			measures = append(measures, "[Measures]."+mdxparse.Quote(m.Name))
		}
	}
	within := mdxparse.Quote(selection.Cube)
	for _, set := range selection.Where {
		within = "(SELECT " + set + "\nON 0 FROM " + within + ")"
	}
	for _, set := range selection.Where {
		if len(measures) == 0 {
			break
		}
		sliced, err := ask(ctx, j.Session, j.Origin, "SELECT {} ON 0, "+set+"\nON 1 FROM "+mdxparse.Quote(selection.Cube))
		if err != nil {
			return nil, err
		}
		for _, hierarchy := range sliced.Axes[1].Hierarchies {
			found, err := j.differingFormulas(ctx, file, measures, hierarchy, within)
			if err != nil && !failure.IsMistake(err) { // the file may lack the hierarchy, or have another name for it
				return nil, err
			}
			measures = slices.DeleteFunc(measures, func(m string) bool {
				if found[m] != "" {
					warnings = append(warnings, fmt.Sprintf("%s looks outside the slice: %s", m, found[m]))
				}
				return found[m] != ""
			})
		}
	}
	return warnings, nil
}

// differingFormulas describes, by measure, the first difference along a hierarchy.
func (j *Job) differingFormulas(ctx context.Context, file olap.Snapshot, measures []string, hierarchy, within string) (map[string]string, error) {
	columns := "SELECT {" + strings.Join(measures, ", ") + "} ON 0, "
	rows := fmt.Sprintf("Head(%s.Members, %d)", hierarchy, triedMembers)
	saved, err := ask(ctx, j.Session, file, columns+rows+" ON 1 FROM "+mdxparse.Quote(file.Schema().Cubes[0].Name))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, tuple := range saved.Axes[1].Tuples {
		names = append(names, tuple[0].UniqueName)
	}
	original, err := ask(ctx, j.Session, j.Origin, columns+"{"+strings.Join(names, ", ")+"} ON 1 FROM "+within)
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	for at, tuple := range original.Axes[1].Tuples {
		row := slices.Index(names, tuple[0].UniqueName)
		if row < 0 {
			continue
		}
		for column, m := range measures {
			if ours, theirs := saved.At(column, row).Value, original.At(column, at).Value; found[m] == "" && !agree(ours, theirs) {
				found[m] = fmt.Sprintf("for %s it is %s in the file and %s at the origin", names[row], shown(ours), shown(theirs))
			}
		}
	}
	return found, nil
}

func ask(ctx context.Context, session *engine.Session, snapshot olap.Snapshot, mdx string) (*olap.Cellset, error) {
	statement, err := mdxparse.Parse(mdx)
	if err != nil {
		return nil, err
	}
	return session.Execute(ctx, snapshot, statement, nil)
}
