// Package archtest holds the tests of the module as a whole: which way imports
// run, what an application links, and what is exported.
package archtest

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/pivotkit/pivotkit/"
	root   = "../.."
)

// listed is what "go list" says of a package.
type listed struct {
	ImportPath, Name, Export string
	Standard                 bool
	Imports, Deps, CgoFiles  []string
	Error                    *struct{ Err string }
}

// list returns packages and all that they import, by import path.
func list(t *testing.T, env string, args ...string) map[string]listed {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, args...)...)
	command.Dir = root
	command.Env = append(os.Environ(), env)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string]listed{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages[p.ImportPath] = p
	}
	return packages
}

func imports(t *testing.T, patterns ...string) map[string]listed {
	t.Helper()
	return list(t, "CGO_ENABLED=1", append([]string{"-json=ImportPath,Name,Standard,Imports,Deps,CgoFiles"}, patterns...)...)
}

func under(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

func TestProviderIsLight(t *testing.T) {
	light := []string{
		"golang.org/x/sync", "golang.org/x/sys", "golang.org/x/text",
		"github.com/RoaringBitmap/roaring", "github.com/bits-and-blooms/bitset",
		"github.com/agnivade/levenshtein", "github.com/alecthomas/participle", "github.com/goccy/go-yaml",
		"github.com/gofrs/flock", "github.com/gorilla/websocket", "github.com/hashicorp/golang-lru",
		"github.com/cespare/xxhash", "github.com/go-playground/locales",
		"github.com/klauspost/compress", "github.com/mattn/go-sqlite3", "github.com/pbnjay/memory", "github.com/xo/dburl",
	}
	for _, p := range imports(t, "./provider/...") {
		if !p.Standard && !strings.HasPrefix(p.ImportPath, module) && !under(p.ImportPath, light...) {
			t.Errorf("importing provider links %s", p.ImportPath)
		}
	}
}

func TestPortablePackagesNeedNoC(t *testing.T) {
	for _, p := range imports(t, "./olap", "./mdxparse", "./cache", "./sync") {
		if !p.Standard && len(p.CgoFiles) > 0 {
			t.Errorf("%s uses cgo", p.ImportPath)
		}
	}
}

func TestTopOfTheRepository(t *testing.T) {
	allowed := strings.Fields("README.md go.mod go.sum cache cmd docs internal localcube mdxparse olap provider sync testdata")
	tracked, err := exec.CommandContext(t.Context(), "git", "-C", root, "ls-tree", "--name-only", "HEAD").Output()
	if err != nil {
		t.Skip("this is not a git checkout")
	}
	for _, name := range strings.Fields(string(tracked)) {
		if !strings.HasPrefix(name, ".") && !slices.Contains(allowed, name) {
			t.Errorf("%s does not belong at the top", name)
		}
	}
}

// "go install" refuses a module that has a replace directive.
func TestNoReplaceDirective(t *testing.T) {
	text, err := os.ReadFile(root + "/go.mod")
	if err != nil || bytes.Contains(text, []byte("=>")) {
		t.Errorf("go.mod replaces a module, or cannot be read: %v", err)
	}
}
