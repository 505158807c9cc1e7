package input_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
)

// filler is longer than the rows that types are taken from, and than the tail of a file.
var filler = strings.Repeat("West,Bergen,7\n", 5000)

func TestSubtotalsAreNoticedAnywhere(t *testing.T) {
	const header, group = "region,city,n\n", "North,Oslo,1\nNorth,Bodø,2\n"
	for name, c := range map[string]struct {
		text string // a total's row starts with "!"
		line int
	}{
		"one short group":  {filler + group + "!North Total,,3\n" + filler, 5004},
		"no gap":           {filler + "North,Oslo,120.50\nNorth,Bodø,31.25\n!North,Subtotal,151.75\n" + filler, 5004},
		"long groups":      {filler + "!West,** TOTAL **,35000\n" + filler + "!West,** TOTAL **,35000\n" + group, 5002},
		"on top":           {"!Total,,70000\n" + filler + filler, 2},
		"above each group": {filler + "!Итого,,3\n" + group + "!Итого,,35000\n" + filler, 5002},
		"a short row":      {filler + group + "!Sum,,3\n" + filler + "!Total,9\n", 5004},
		"named only":       {filler + "!West Total,all,35000\n" + group + "!North Total,all,3\n" + filler, 5002},
		"unnamed":          {filler + "!,,35000\n" + group + "!,,3\n" + filler, 5002},
		"after a gap":      {filler + "!,Subtotal,35000\n" + filler, 5002},
		"beside a firm":    {"West,Total,5\n" + filler + "!West Total,,35005\n" + filler, 5003},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var data strings.Builder
			for line := range strings.Lines(c.text) {
				if line[0] != '!' {
					data.WriteString(strings.Replace(line, "Total", "Elf", 1))
				}
			}
			text := header + strings.ReplaceAll(c.text, "!", "")
			for _, file := range []string{text, zipped(text)} {
				inputtest.Expect(t, dumpText(t, file, definition.Read{}),
					fmt.Sprintf("error: t.csv, line %d looks like a total of the rows next to it", c.line))
			}
			text = strings.Replace(text, "West,Total,5", "West,Elf,5", 1) // skipAll goes by the name
			inputtest.Expect(t, dumpText(t, text, definition.Read{Totals: "skipAll"}), dumpText(t, header+data.String(), definition.Read{}))
		})
	}
}

func TestALastKeyWithNoNameIsData(t *testing.T) {
	const rows = "key,name\n1,a\n2,b\n3,c\n"
	inputtest.Expect(t, dumpText(t, rows+"4,\n", definition.Read{}), "key:integer|name:text\n1|a\n2|b\n3|c\n4|∅")
	inputtest.Expect(t, dumpText(t, rows+"6,\n", definition.Read{}), "error: line 5 looks like a row of totals")
}

// Among many small numbers, some are the sum of their neighbours by chance.
func TestMembersCalledTotalAreData(t *testing.T) {
	inputtest.Expect(t, dumpText(t, "id,k,n\n1,Esso,1\n2,Shell,2\n3,Total,4\n4,BP,8\n", definition.Read{}),
		"id:integer|k:text|n:integer\n1|Esso|1\n2|Shell|2\n3|Total|4\n4|BP|8")
	inputtest.Expect(t, dumpText(t, "k,note,n\nBP,,5\nEsso,,1\nShell,late,2\nTotal,,3\nBP,,8\n", definition.Read{}),
		"k:text|note:text|n:integer\nBP|∅|5\nEsso|∅|1\nShell|late|2\nTotal|∅|3\nBP|∅|8")
	firms := []string{"Total", "Total Wine", "Colgate Total", "", "Esso", "Shell", "BP"}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		text := "firm,note,units,amount\n"
		for range 600 {
			firm := firms[len(firms)-1-random.IntN(3)]
			if random.IntN(1<<(seed%10)) == 0 {
				firm = firms[random.IntN(len(firms))]
			}
			text += fmt.Sprintf("%s,%s,%d,%d.%02d\n",
				firm, []string{"", "", "late"}[random.IntN(3)], 1+random.IntN(9), random.IntN(500), random.IntN(100))
		}
		text += "BP,,1,1.00\n"
		inputtest.Expect(t, dumpText(t, text, definition.Read{}), dumpText(t, text, definition.Read{Totals: "keep"}))
	}
}

func TestSkipAllWarnsOfAFirmCalledTotal(t *testing.T) {
	var warnings []string
	path := filepath.Join(inputtest.Folder(t, "t.csv", "region,firm,n\nN,Esso,1\nN,Total,7\nN,BP,2\nN Total,,10\n"), "t.csv")
	source := inputtest.Open(t, path, input.Config{
		Options: definition.Read{Totals: "skipAll"}, Warn: func(w string) { warnings = append(warnings, w) },
	})
	inputtest.Expect(t, inputtest.Dump(t.Context(), source, input.Query{}), "region:text|firm:text|n:integer\nN|Esso|1\nN|BP|2")
	if len(warnings) != 1 || !strings.Contains(warnings[0], `line 3: left out "N,Total,7"`) {
		t.Errorf("the warnings are %q", warnings)
	}
}
