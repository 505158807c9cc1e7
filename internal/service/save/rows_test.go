package save

import (
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/olap"
)

func TestFilterAdmitsARowThatLacksAMember(t *testing.T) {
	rows := &survey.Rows{Len: exactRows + 1, Of: map[olap.LevelID][]uint32{}}
	indexes := []int{}
	for row := range rows.Len {
		rows.Of[0] = append(rows.Of[0], 7)
		rows.Of[1] = append(rows.Of[1], uint32(row))
		indexes = append(indexes, row)
	}
	rows.Of[0][3] = olap.None
	got := filterOf(rows, [][]olap.LevelID{{0}, {1}}, indexes).Products()
	if members, _ := got[0].On(1); len(got) != 1 || len(got[0]) != 1 || members.Len() != rows.Len {
		t.Errorf("the filter is %v", got)
	}
}
