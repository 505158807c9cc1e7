package localcube_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
)

func TestAnEditedDefinitionIsReportedAndNotRun(t *testing.T) {
	yaml := star()
	f := newStar(t, january)
	path := filepath.Join(f.dir, "shop.yaml")
	read := func() *localcube.Definition {
		def, err := localcube.ReadDefinition(path)
		f.check(err)
		return def
	}
	f.write("shop.yaml", yaml)
	f.done(localcube.Build(t.Context(), read(), f.cube, localcube.BuildOptions{}))
	f.write("shop.yaml", "# a comment changes nothing\n"+yaml)
	f.equal("after a comment", f.refresh().Differs, false)

	for _, edited := range []string{"cubes: [", strings.Replace(yaml, "sum: amount", "max: amount", 1)} {
		f.write("shop.yaml", edited)
		for _, report := range []*localcube.Report{f.refresh(), f.refresh(), f.process("full", "")} {
			warnings := strings.Join(report.Warnings, "\n")
			if !report.Differs || !strings.Contains(warnings, path+" has been edited") || !strings.Contains(warnings, "--definition") {
				t.Errorf("differs: %t, with the warnings %q", report.Differs, warnings)
			}
		}
		f.equal("the stored definition", f.cells(), "=3.5")
	}
	applied := f.done(localcube.Refresh(t.Context(), f.cube, localcube.ProcessOptions{Definition: read()}))
	f.equal("once applied", []any{applied.Differs, f.refresh().Differs, f.cells()}, []any{false, false, "=2"})
	f.check(os.Remove(path))
	f.equal("without the file", f.refresh().Differs, false)
}

func TestRefreshNamesWhatCommandsLeft(t *testing.T) {
	f := monthly(t)
	f.write("late.csv", header+"2024-01-31,2,32\n")
	f.write("more.csv", "product,category,name\n5,Jam,Fig\n")
	for _, c := range []struct {
		command localcube.Command
		want    string
	}{
		{addFrom("Sales", "late"), "Sales has facts that were added by command"},
		{addFrom("Product", "more"), "dimension Product has rows that were added by command"},
		{localcube.Command{Type: "drop", Object: "Sales/Feb 2024"}, "partition Sales/Feb 2024 was dropped"},
	} {
		f.equal("before "+c.want, f.refresh().Differs, false)
		f.done(f.try(localcube.ProcessOptions{}, c.command))
		report := f.refresh()
		if !report.Differs || len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], c.want) {
			t.Errorf("differs: %t, with the warnings %q; want %q", report.Differs, report.Warnings, c.want)
		}
		f.process("full", "")
	}
}

func addFrom(object, table string) localcube.Command {
	c := localcube.Command{Type: "add", Object: object}
	c.Table.From = table
	return c
}
