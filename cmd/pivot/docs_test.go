package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/demo"
)

// TestDocs replays each page of the manual in one bash, in a folder that holds
// what "pivot demo --dir ." makes; the tutorial gets an empty one. These fenced
// blocks take part:
//
//	```yaml file=NAME   is written to NAME at that point, whatever its language
//	```console          holds commands after "$ ", each followed by its output
//	```console sql      likewise, if .ci/checks/databases has given the servers that stand for db.example.com
//
// A command goes on while a quote is open or its line ends in a backslash. It
// must succeed unless its output shows "error:". Output that the page leaves out
// altogether is not compared, and "..." stands for any text, or any lines. A
// loopback port is replaced by a free one, and a command that names one and ends
// in "&" is waited for until it listens. A command whose output ends in "^C" is
// interrupted once it has printed as many lines as the page shows before that.
func TestDocs(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("replaying the manual needs bash")
	}
	for _, page := range manual(t) {
		t.Run(strings.TrimSuffix(filepath.Base(page), ".md"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			checkLinks(t, page, string(text))
			if steps := readSteps(string(text)); len(steps) > 0 {
				replay(t, page, steps)
			}
		})
	}
}

// root is the top of the repository, from this package's folder.
const root = "../.."

// TestPagesNamedInCodeExist checks each path of a page that a comment, a message, a test or a script names.
func TestPagesNamedInCodeExist(t *testing.T) {
	pagePath := regexp.MustCompile(`\bdocs/[\w/-]+\.md(?:#[\w-]+)?`)
	named := 0
	for _, file := range filesUnder(t, root) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pagePath.FindAllString(string(text), -1) {
			named++
			page, anchor, _ := strings.Cut(name, "#")
			if !resolves(filepath.Join(root, page), anchor) {
				t.Errorf("%s names %s, which does not exist", file, name)
			}
		}
	}
	if named == 0 {
		t.Error("no file names a page of the manual")
	}
}

func TestIndexListsEveryPage(t *testing.T) {
	docs := filepath.Join(root, "docs")
	index, err := os.ReadFile(filepath.Join(docs, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range manual(t) {
		link := filepath.ToSlash(strings.TrimPrefix(page, docs+string(filepath.Separator)))
		if filepath.Base(page) != "README.md" && !strings.Contains(string(index), "("+link+")") {
			t.Errorf("docs/README.md has no link to %s", link)
		}
	}
}

// manual lists the README and every page under docs.
func manual(t *testing.T) []string {
	pages := slices.DeleteFunc(filesUnder(t, filepath.Join(root, "docs")), func(file string) bool { return filepath.Ext(file) != ".md" })
	return append(pages, filepath.Join(root, "README.md"))
}

// filesUnder lists the text files of the project under dir: code, pages, scripts and test cases.
func filesUnder(t *testing.T, dir string) (files []string) {
	extensions := []string{".go", ".md", ".yaml", ".yml", ".txt", ".txtar", ".js", ".html", ".sh"}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case !entry.Type().IsRegular():
		case slices.Contains(extensions, filepath.Ext(path)), strings.Contains(filepath.ToSlash(path), "/.ci/"):
			files = append(files, path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

var (
	fenced       = regexp.MustCompile("(?ms)^```(.*?)\n(.*?)^```$")
	codeSpan     = regexp.MustCompile("`[^`\n]*`")
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation  = regexp.MustCompile(`[^\pL\pN _-]`) // which an anchor leaves out
	loopback     = regexp.MustCompile(`(?:localhost|127\.0\.0\.1):(\d+)`)
	quoted       = regexp.MustCompile(`(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|\s#[^\n]*`)
)

func checkLinks(t *testing.T, page, text string) {
	prose := codeSpan.ReplaceAllString(fenced.ReplaceAllString(text, ""), "")
	for _, link := range relativeLink.FindAllStringSubmatch(prose, -1) {
		target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
		if !resolves(target, link[2]) {
			t.Errorf("the link to %s#%s is broken", link[1], link[2])
		}
	}
}

// resolves reports whether file exists and, unless anchor is "", has a heading with that anchor.
func resolves(file, anchor string) bool {
	text, err := os.ReadFile(file)
	if err != nil {
		return false
	}
	hasAnchor := func(title []string) bool {
		words := punctuation.ReplaceAllString(strings.ToLower(title[1]), "")
		return strings.ReplaceAll(words, " ", "-") == anchor
	}
	headings := heading.FindAllStringSubmatch(fenced.ReplaceAllString(string(text), ""), -1)
	return anchor == "" || slices.ContainsFunc(headings, hasAnchor)
}

// step is a command, and the output that the page shows for it.
type step struct {
	line          int
	command, want string
}

// interruptMark ends the output of a command that runs until its user stops it.
const interruptMark = "^C\n"

// shell returns the text that bash runs for a page's ith step.
func (s step) shell(i int) string {
	shown, interrupted := strings.CutSuffix(s.want, interruptMark)
	if !interrupted {
		return s.command
	}
	printed := fmt.Sprintf(`(($(wc -l <"$RESULTS/%d") >= %d))`, i, strings.Count(shown, "\n"))
	return fmt.Sprintf("%s &\nuntil %s || ! kill -0 $!; do sleep 0.02; done; kill -INT $!; wait $!", s.command, printed)
}

func readSteps(page string) (steps []step) {
	for _, at := range fenced.FindAllStringSubmatchIndex(page, -1) {
		info := page[at[2]:at[3]]
		body := page[at[4]:at[5]]
		first := 2 + strings.Count(page[:at[0]], "\n")
		if _, name, ok := strings.Cut(info, " file="); ok {
			command := fmt.Sprintf("mkdir -p %q && cat >%q <<'END OF FILE'\n%sEND OF FILE", filepath.Dir(name), name, body)
			steps = append(steps, step{line: first, command: command})
		} else if info == "console" || info == "console sql" && len(sqlServers()) > 0 {
			steps = append(steps, readTranscript(body, first)...)
		}
	}
	return steps
}

// sqlServers pairs the start of each database URL in the manual with that of a running server.
func sqlServers() []string { return strings.Fields(os.Getenv("PIVOT_TEST_MANUAL_SERVERS")) }

func readTranscript(body string, first int) (steps []step) {
	for i, line := range strings.Split(strings.TrimSuffix(body, "\n"), "\n") {
		switch last := len(steps) - 1; {
		case last >= 0 && strings.ContainsAny(quoted.ReplaceAllString(steps[last].command, ""), `'"\`):
			steps[last].command += "\n" + line
		case last < 0 || strings.HasPrefix(line, "$ "):
			steps = append(steps, step{line: first + i, command: strings.TrimPrefix(line, "$ ")})
		default:
			steps[last].want += line + "\n"
		}
	}
	return steps
}

func replay(t *testing.T, page string, steps []step) {
	dir := t.TempDir()
	results := t.TempDir()
	if filepath.Base(page) != "tutorial.md" {
		if _, err := demo.Build(t.Context(), dir); err != nil {
			t.Fatal(err)
		}
	}
	toFree, toShown := movePorts(t, steps)
	script := "trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT\n"
	for i, s := range steps {
		script += fmt.Sprintf("{ %s\n} >\"$RESULTS/%d\" 2>&1; echo $? >\"$RESULTS/%[2]d.status\"\n", s.shell(i), i)
		if port := loopback.FindStringSubmatch(s.command); port != nil && strings.HasSuffix(s.command, "&") {
			script += fmt.Sprintf("until (: <>/dev/tcp/127.0.0.1:%s) 2>/dev/null; do kill -0 $! || exit; sleep 0.02; done\n", port[1])
		}
	}
	script = strings.NewReplacer(sqlServers()...).Replace(toFree.Replace(script))
	bash := exec.CommandContext(t.Context(), "bash", "-c", strings.ReplaceAll(script, "tcp/127.0.0.1:", "tcp/127.0.0.1/"))
	bash.Dir = dir
	bash.Env = append(os.Environ(), "RESULTS="+results, "HOME="+dir, "TZ=UTC")
	complaints, _ := bash.CombinedOutput() // each step has a status of its own
	for i, s := range steps {
		output, _ := os.ReadFile(filepath.Join(results, fmt.Sprint(i)))
		status, err := os.ReadFile(filepath.Join(results, fmt.Sprint(i, ".status")))
		got := toShown.Replace(string(output))
		switch failed := string(status) != "0\n"; {
		case err != nil:
			t.Fatalf("%s:%d: the replay ended before this command\n%s", page, s.line, complaints)
		case failed != strings.Contains(s.want, "error:"):
			t.Fatalf("%s:%d: $ %s\n%sexit status %s", page, s.line, s.command, got, status)
		case s.want != "" && !shows(strings.TrimSuffix(s.want, interruptMark), got):
			t.Errorf("%s:%d: $ %s\nprints:\n%s\nbut the page shows:\n%s", page, s.line, s.command, got, s.want)
		}
	}
}

// movePorts pairs each loopback port that the commands name with a free one.
func movePorts(t *testing.T, steps []step) (toFree, toShown *strings.Replacer) {
	var there, back []string
	moved := map[string]bool{}
	for _, s := range steps {
		for _, address := range loopback.FindAllStringSubmatch(s.command, -1) {
			if shown := address[1]; !moved[shown] {
				free, err := freePort()
				if err != nil {
					t.Fatal(err)
				}
				moved[shown] = true
				for _, host := range []string{"localhost:", "127.0.0.1:"} {
					there = append(there, host+shown, host+free)
					back = append(back, host+free, host+shown)
				}
			}
		}
	}
	return strings.NewReplacer(there...), strings.NewReplacer(back...)
}

// shows reports whether output is what a page shows, but for blanks at the ends of lines.
func shows(page, output string) bool {
	pattern := `\A`
	for line := range strings.Lines(strings.TrimRight(page, "\n") + "\n") {
		if line = strings.TrimRight(line, " \n"); line == "..." {
			pattern += `(?:.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*") + `[ \r]*\n`
		}
	}
	return regexp.MustCompile(pattern + `\z`).MatchString(strings.TrimRight(output, "\n") + "\n")
}
