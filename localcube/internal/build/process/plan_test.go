package process

import (
	"database/sql"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/define/yaml"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
)

var update = flag.Bool("update", false, "rewrite the plans in testdata")

// TestPlans plays each script in testdata on a copy of the folder testdata/shop.
//
// A script is blocks with an empty line between them. A block is comments, a command and its input:
//
//	write FILE, append FILE  the input is the file's lines
//	remove FILE
//	sql                      the input is statements for the database shop.db
//	build                    the input is further settings of the cube in shop.yaml
//	refresh                  with an input, the cube gets those settings in place of the former
//	process [affected]       each line of the input is a command, as TYPE; OBJECT; SETTING=VALUE
//
// The last three are followed by a line of "----" and their plan. Before a refresh or
// some commands there is a dry run, which must make the same plan but for what is deferred.
func TestPlans(t *testing.T) {
	scripts, err := filepath.Glob(filepath.Join("testdata", "*.txt"))
	inputtest.Must(t, err)
	if len(scripts) == 0 {
		t.Fatal("there are no scripts")
	}
	for _, path := range scripts {
		t.Run(filepath.Base(path), func(t *testing.T) {
			script, err := os.ReadFile(path)
			inputtest.Must(t, err)
			s := &shop{T: t, dir: t.TempDir()}
			inputtest.Must(t, os.CopyFS(s.dir, os.DirFS(filepath.Join("testdata", "shop"))))
			blocks := strings.Split(strings.TrimSpace(string(script)), "\n\n")
			for i, want := range blocks {
				blocks[i] = s.play(want)
				if blocks[i] != want && !*update {
					t.Errorf("got:\n%s\n\nwant:\n%s", blocks[i], want)
				}
			}
			if *update {
				inputtest.Must(t, os.WriteFile(path, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o600))
			}
		})
	}
}

// shop is the folder in which a script plays.
type shop struct {
	*testing.T
	dir string
}

// play carries out a block, and returns it with the plan that it gave.
func (s *shop) play(block string) string {
	head, _, _ := strings.Cut(block, "\n----")
	lines := slices.DeleteFunc(strings.Split(head, "\n"), func(line string) bool { return strings.HasPrefix(line, "#") })
	command, argument, _ := strings.Cut(lines[0], " ")
	input := lines[1:]
	cube := filepath.Join(s.dir, "shop.cub")
	o := Options{Affected: argument == "affected"}
	var result *Result
	switch command {
	case "write":
		s.write(argument, os.O_TRUNC, input)
	case "append":
		s.write(argument, os.O_APPEND, input)
	case "remove":
		inputtest.Must(s, os.Remove(filepath.Join(s.dir, argument)))
	case "sql":
		s.execute(strings.Join(input, "\n"))
	case "build":
		o.Definition = s.define(input)
		var err error
		result, err = Build(s.Context(), cube, o)
		inputtest.Must(s, err)
	case "refresh":
		if len(input) > 0 {
			o.Definition = s.define(input)
		}
		result = s.afterDryRun(o, func(o Options) (*Result, error) { return Refresh(s.Context(), cube, o) })
	case "process":
		result = s.afterDryRun(o, func(o Options) (*Result, error) { return Run(s.Context(), cube, s.commands(input), o) })
	default:
		s.Fatalf("there is no command %q", command)
	}
	if result == nil {
		return head
	}
	return strings.Join(slices.Concat([]string{head, "----"}, result.Plan.Lines()), "\n")
}

func (s *shop) write(name string, mode int, lines []string) {
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE|mode, 0o600)
	inputtest.Must(s, err)
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	inputtest.Must(s, errors.Join(err, file.Close()))
}

func (s *shop) execute(statements string) {
	db, err := sql.Open("sqlite3", filepath.Join(s.dir, "shop.db"))
	inputtest.Must(s, err)
	_, err = db.ExecContext(s.Context(), statements)
	inputtest.Must(s, errors.Join(err, db.Close()))
}

// define returns the shop's definition with further settings of its cube. It reads the database if there is one.
func (s *shop) define(settings []string) *definition.Definition {
	text, err := os.ReadFile(filepath.Join(s.dir, "shop.yaml"))
	inputtest.Must(s, err)
	for _, line := range settings {
		text = append(text, "    "+line+"\n"...)
	}
	def, err := yaml.Read("script.yaml", text)
	inputtest.Must(s, err)
	def.Dir = s.dir
	if isRegularFile(filepath.Join(s.dir, "shop.db")) {
		def.Source = "shop.db"
		def.Tables = nil
	}
	return def
}

func (s *shop) commands(lines []string) (list []plan.Command) {
	for _, line := range lines {
		kind, rest, _ := strings.Cut(line, "; ")
		object, setting, _ := strings.Cut(rest, "; ")
		c := plan.Command{Type: plan.Type(kind), Object: object}
		switch name, value, _ := strings.Cut(setting, "="); name {
		case "":
		case "into":
			c.Into = value
		case "from":
			c.Table.From = value
		default:
			s.Fatalf("there is no setting %q", name)
		}
		list = append(list, c)
	}
	return list
}

// afterDryRun does some work twice, first as a dry run, and compares the plans.
func (s *shop) afterDryRun(o Options, work func(Options) (*Result, error)) *Result {
	decided := func(r *Result) []string {
		return slices.DeleteFunc(slices.Clone(r.Plan), func(e plan.Entry) bool { return e.Deferred }).Lines()
	}
	o.DryRun = true
	dry, err := work(o)
	inputtest.Must(s, err)
	o.DryRun = false
	result, err := work(o)
	inputtest.Must(s, err)
	if !slices.Equal(decided(dry), decided(result)) {
		s.Errorf("a dry run decided\n%s\n\nand a run\n%s", strings.Join(decided(dry), "\n"), strings.Join(decided(result), "\n"))
	}
	return result
}
