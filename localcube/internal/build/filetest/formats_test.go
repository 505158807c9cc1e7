package filetest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

// pastTheSample is more rows than types are first taken from.
const pastTheSample = 4200

func TestARefreshReadsDatesAsABuildWould(t *testing.T) {
	for _, rows := range []int{1, pastTheSample} {
		unclear := "day,amount\n" + strings.Repeat("01.02.2025,1\n", rows)
		dayFirst := fmt.Sprint("2025-02-01=", rows)
		monthFirst := fmt.Sprint("2025-01-02=", rows, " 2025-01-13=7")

		s := newSite(t, "t1.csv", unclear)
		s.expect(s.build(sums("t*.csv", "day")), dayFirst)
		s.append("t1.csv", "01.13.2025,7\n")
		s.expect(s.refresh(), monthFirst)
		s.append("t1.csv", "03.04.2025,2\n")
		s.expect(s.refresh(), monthFirst+" 2025-03-04=2")
		s.expectRead(1)

		s = newSite(t, "t1.csv", unclear)
		s.build(sums("t*.csv", "day", byFile))
		s.write("t2.csv", "day,amount\n01.13.2025,7\n")
		s.expect(s.refresh(), monthFirst)
		s.must(os.Remove(s.path("t2.csv")))
		s.expect(s.refresh(), dayFirst)
	}
}

func TestARefreshFailsWhereABuildWould(t *testing.T) {
	s := newSite(t, "t1.csv", "day,amount\n01/02/2025,1\n", "t2.csv", "day,amount\n01/13/2025,7\n")
	s.expect(s.build(sums("t*.csv", "day")), "2025-01-02=1 2025-01-13=7")
	s.must(os.Remove(s.path("t2.csv")))
	s.expect(s.refresh(), "error: no date tells which part")
}

func TestATypeThatChangesFarDownInABuild(t *testing.T) {
	first := "shop,amount\n" + strings.Repeat("7,0.5\n", pastTheSample)
	for last, want := range map[string]string{"007,1\n": "007=1 7=2100", "x,1\n": "7=2100 x=1", "7,0.25\n": "7=2100.25"} {
		s := newSite(t, "t.csv", first+last)
		s.expect(s.build(sums("t.csv", "shop")), want)

		s.write("t.csv", first)
		s.build(sums("t.csv", "shop"))
		s.append("t.csv", last)
		s.expect(s.refresh(), want)
		s.append("t.csv", "7,0\n")
		s.expect(s.refresh(), want)
		s.expectRead(1)
	}
}

// TestRefreshesOfFilesThatBearOnEachOther adds, grows and removes files whose
// values decide how those of the others are read, and compares with a build.
func TestRefreshesOfFilesThatBearOnEachOther(t *testing.T) {
	t.Parallel()
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		proof := pick("01.13.2025", "13.01.2025")
		marked := pick(`"1,5"`, "1.5")
		serial := 0
		row := func() string {
			serial++ // so that no file is a copy
			return fmt.Sprintf("%d,%s,%s,%s\n", serial,
				pick("01.02.2025", "01.02.2025", "03.03.2025", proof),
				pick("7", "7", "10", "1.50", "007", "x"), pick("1", "2", "1.234", marked))
		}
		yaml := sums("t*.csv", pick("day", "shop"), pick("", byFile))
		const header = "id,day,shop,amount\n"
		s := newSite(t, "t1.csv", header+strings.Repeat("0,01.02.2025,7,1\n", random.IntN(2)*pastTheSample)+row())
		fresh := &site{T: t, dir: s.dir, cube: s.cube + ".new.cub"}
		s.build(yaml)
		history := yaml
		for range 8 {
			name := pick("t0.csv", "t1.csv", "t2.csv", "t3.csv")
			line := row()
			_, missing := os.Stat(s.path(name))
			switch {
			case missing != nil:
				s.write(name, header+line)
			case name != "t1.csv" && random.IntN(3) > 0:
				line = "removed\n"
				s.must(os.Remove(s.path(name)))
			default:
				s.append(name, line)
			}
			history += name + ": " + line
			got := s.refresh()
			want := fresh.build(yaml)
			if got != want && (!strings.HasPrefix(got, "error") || !strings.HasPrefix(want, "error")) {
				t.Fatalf("seed %d:\n%sa refresh gives %s\nand a build %s", seed, history, got, want)
			}
		}
	}
}
