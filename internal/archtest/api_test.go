package archtest

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite testdata/api.txt")

// TestExportedAPI holds each exported name to its line in testdata/api.txt. A
// line that goes or changes breaks applications; a new one is a new promise.
func TestExportedAPI(t *testing.T) {
	const listing = "testdata/api.txt"
	got := exportedAPI(t)
	if *update {
		if err := os.WriteFile(listing, []byte(strings.Join(got, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(listing)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range promised {
		if !slices.Contains(got, line) {
			t.Errorf("gone or changed: %s", line)
		}
	}
	for _, line := range got {
		if !slices.Contains(promised, line) {
			t.Errorf("new; if it is meant, run go test ./internal/archtest -update: %s", line)
		}
	}
}

func exportedAPI(t *testing.T) (lines []string) {
	var public []string
	for _, p := range imports(t, "./...") {
		if strings.HasPrefix(p.ImportPath, module) && p.Name != "main" && !isInternal(p.ImportPath) {
			public = append(public, p.ImportPath)
		}
	}
	compiled := list(t, "CGO_ENABLED=1", append([]string{"-export", "-json=ImportPath,Export"}, public...)...)
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path].Export)
	})
	for _, path := range public {
		p, err := loader.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range p.Scope().Names() {
			for _, line := range describe(p.Scope().Lookup(name)) {
				lines = append(lines, strings.TrimPrefix(path, module)+": "+line)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

func describe(object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	show := func(t types.Type) string {
		return types.TypeString(unnamed(t), func(p *types.Package) string {
			if p == object.Pkg() {
				return ""
			}
			return p.Name()
		})
	}
	name := object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, show(object.Type()), object.Val().ExactString())}
	case *types.Var:
		return []string{"var " + name + " " + show(object.Type())}
	case *types.TypeName:
		return describeType(object, show)
	default:
		return []string{"func " + name + strings.TrimPrefix(show(object.Type()), "func")}
	}
}

// describeType lists a type with its fields and methods. An alias of a public
// type needs neither, since that type's own package lists them.
func describeType(object *types.TypeName, show func(types.Type) string) (lines []string) {
	name := object.Name()
	actual := types.Unalias(object.Type())
	if named, ok := actual.(*types.Named); object.IsAlias() && (!ok || !isInternal(named.Obj().Pkg().Path())) {
		return []string{"type " + name + " = " + show(actual)}
	}
	receiver := types.Type(types.NewPointer(actual))
	switch shape := actual.Underlying().(type) {
	case *types.Struct:
		lines = append(lines, "type "+name+" struct")
		for i := range shape.NumFields() {
			if field := shape.Field(i); field.Exported() {
				lines = append(lines,
					strings.TrimSpace(fmt.Sprintf("type %s struct, %s %s %s", name, field.Name(), show(field.Type()), shape.Tag(i))))
			}
		}
	case *types.Interface:
		lines = append(lines, "type "+name+" interface")
		receiver = actual
	default:
		lines = append(lines, "type "+name+" "+show(shape))
	}
	for method := range types.NewMethodSet(receiver).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, "type "+name+", method "+method.Obj().Name()+strings.TrimPrefix(show(method.Type()), "func"))
		}
	}
	return lines
}

// unnamed drops the names of a function's parameters, which promise nothing.
func unnamed(t types.Type) types.Type {
	signature, ok := t.(*types.Signature)
	if !ok || signature.TypeParams() != nil {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var bare []*types.Var
		for v := range tuple.Variables() {
			bare = append(bare, types.NewParam(token.NoPos, nil, "", v.Type()))
		}
		return types.NewTuple(bare...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(signature.Params()), strip(signature.Results()), signature.Variadic())
}
