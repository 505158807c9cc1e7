package archtest

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders of the module from the bottom up. A package may import
// those of its own layer and of the layers before it. It belongs to the longest
// entry that its path starts with.
var layers = []string{
	"internal/base",
	"olap",
	"internal/cube",
	"cache",
	"sync",
	"internal/mdx/lex",
	"internal/mdx/syntax",
	"mdxparse",
	"internal/mdx",
	"localcube/definition",
	"localcube/internal/ingest/dialect",
	"localcube/source",
	"localcube/internal/ingest",
	"localcube/source/", // the formats and databases that register themselves
	"localcube/internal/define",
	"localcube/internal/store",
	"localcube/internal/mapping",
	"localcube/internal/query",
	"localcube/internal/build",
	"localcube",
	"internal/engine",
	"internal/xmla",
	"internal/service",
	"provider",
	"internal/app",
	"cmd",
	"internal/archtest",
}

// apart names, for some folders, earlier layers that they do not reach even through others.
var apart = map[string][]string{
	"olap":            {"internal"},
	"sync":            {"cache"},
	"internal/mdx":    {"cache", "sync"},
	"mdxparse":        {"cache", "sync"},
	"localcube":       {"cache", "sync"},
	"internal/engine": {"cache", "sync", "localcube"},
	"internal/xmla":   {"sync", "localcube"},
}

// layerOf returns the index of a package's layer.
func layerOf(t *testing.T, pkg string) int {
	t.Helper()
	var longest string
	for _, layer := range layers {
		holds := under(pkg, layer) || strings.HasSuffix(layer, "/") && strings.HasPrefix(pkg, layer)
		if holds && len(layer) > len(longest) {
			longest = layer
		}
	}
	if longest == "" || longest == "localcube" && pkg != longest {
		t.Fatalf("%s belongs to no layer", pkg)
	}
	return slices.Index(layers, longest)
}

// ours returns those of some import paths that are this module's, without its name.
func ours(paths []string) (own []string) {
	for _, full := range paths {
		if short, ok := strings.CutPrefix(full, module); ok {
			own = append(own, short)
		}
	}
	return own
}

func TestImportsRunOneWay(t *testing.T) {
	for full, p := range imports(t, "./...") {
		pkg, ok := strings.CutPrefix(full, module)
		if !ok {
			continue
		}
		own := layerOf(t, pkg)
		for _, imported := range ours(p.Imports) {
			if layerOf(t, imported) > own {
				t.Errorf("%s imports %s, which is in a later layer", pkg, imported)
			}
		}
		for _, dependency := range ours(p.Deps) {
			for folder, others := range apart {
				if under(pkg, folder) && under(dependency, others...) {
					t.Errorf("%s depends on %s", pkg, dependency)
				}
			}
		}
	}
}

func TestFewGroups(t *testing.T) {
	for folder, most := range map[string]int{"internal": 9, "localcube/internal": 7} {
		groups, err := os.ReadDir(path.Join(root, folder))
		if err != nil {
			t.Fatal(err)
		}
		if len(groups) > most {
			t.Errorf("%s has %d entries, and may have %d: put the new package in a group", folder, len(groups), most)
		}
	}
}

func TestPackagesHaveNamesOfTheirOwn(t *testing.T) {
	named := map[string]string{}
	for full, p := range imports(t, "./...") {
		if !strings.HasPrefix(full, module) || p.Name == "main" {
			continue
		}
		if other, taken := named[p.Name]; taken {
			t.Errorf("%s and %s are both called %s", other, full, p.Name)
		}
		named[p.Name] = full
	}
}
