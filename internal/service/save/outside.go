package save

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// triedMembers is how many members of each sliced hierarchy a new file's formulas are tried at.
const triedMembers = 100

// formulasThatLookOutside names the measures that have cells which fail in a saved
// subset, as last year's sales do in a file of this year. It tries them along the sliced hierarchies.
func (j *Job) formulasThatLookOutside(ctx context.Context, file olap.Snapshot) (warnings []string, err error) {
	s := file.Schema()
	session := engine.NewSession(j.Options)
	cube := &s.Cubes[0]
	measures, err := computedMeasures(ctx, session, file, cube, cube.Script != "")
	for _, h := range s.Hierarchies {
		if err != nil || len(measures) == 0 || !h.Cut.Sliced || !slices.Contains(cube.Dimensions, h.Dimension) {
			continue
		}
		rows := fmt.Sprintf("Head(%s.Members, %d)", hierarchyName(s, &h), triedMembers)
		var result *olap.Cellset
		result, err = ask(ctx, session, file, "SELECT "+measureSet(measures)+" ON 0, "+rows+" ON 1 FROM "+syntax.Quote(cube.Name))
		if err != nil {
			break
		}
		tried := slices.Clone(measures)
		for i, cell := range result.Cells {
			name := tried[i%len(tried)]
			at := result.Axes[1].Tuples[i/len(tried)][0]
			if isMissing(cell) && slices.Contains(measures, name) {
				warnings = append(warnings, fmt.Sprintf("[Measures].%s looks outside the subset, and fails for %s: %s",
					syntax.Quote(name), at.UniqueName, cell.Err.Message))
				measures = slices.DeleteFunc(measures, func(other string) bool { return other == name })
			}
		}
	}
	return warnings, err
}

func isMissing(cell olap.Cell) bool { return cell.Err != nil && errors.Is(cell.Err, olap.ErrMissing) }
