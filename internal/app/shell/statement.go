package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/mdx/pretty"
)

// maxDepth is how deeply files may run files.
const maxDepth = 16

var errNoStatement = errors.New("there is no statement yet")

func (s *shell) again(ctx context.Context, _ string) error {
	if s.statement == "" {
		return errNoStatement
	}
	return s.execute(ctx, s.statement)
}

// layOut formats the last statement, and offers it at the prompt if there is one.
func (s *shell) layOut(ctx context.Context, _ string) error {
	if s.statement == "" {
		return errNoStatement
	}
	text, err := pretty.Format(s.statement+"\n;", min(s.width()-len(s.database)-3, pretty.DefaultWidth))
	if err != nil {
		return &statementError{err, s.statement}
	}
	if _, height := s.size(); s.editor != nil && strings.Count(text, "\n") < height-2 {
		s.draft = strings.TrimSpace(text)
		return nil
	}
	return s.page(ctx, s.formula(text)+"\n")
}

// edit opens a file or the last statement. What is saved is run if it is
// finished, and otherwise comes back to the prompt.
func (s *shell) edit(ctx context.Context, path string) error {
	if !s.Interactive {
		return errors.New(`\edit needs a terminal`)
	}
	if path = expandHome(unquote(path)); path == "" {
		var err error
		if path, err = s.scratchFile(); err != nil {
			return err
		}
		defer os.Remove(path)
	}
	if err := safefile.CheckOther(path); err != nil {
		return err
	}
	before, _ := os.ReadFile(path) // it may be a new file
	fallback := "vi"
	if runtime.GOOS == "windows" {
		fallback = "notepad"
	}
	editor := program(fallback, "VISUAL", "EDITOR")
	editor.Args = append(editor.Args, path)
	editor.Stdin = s.Stdin
	editor.Stdout = s.Stdout
	editor.Stderr = s.Stderr
	if err := editor.Run(); err != nil {
		return fmt.Errorf("the editor %s: %w; $EDITOR chooses another", editor.Args[0], err)
	}
	after, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text := strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(string(after), "\ufeff"), "\r\n", "\n"))
	if string(before) == string(after) || unfinished(text) != "" {
		s.draft = text
		return nil
	}
	s.remember(text)
	// A Ctrl-C that was meant for the editor has ended ctx.
	return interruptible(context.WithoutCancel(ctx), func(ctx context.Context) error { return s.runText(ctx, text) })
}

func (s *shell) scratchFile() (string, error) {
	file, err := os.CreateTemp("", "pivot-*.mdx")
	if err != nil {
		return "", err
	}
	if s.statement != "" {
		_, err = file.WriteString(s.statement + ";\n")
	}
	return file.Name(), errors.Join(err, file.Close())
}

func (s *shell) runFile(ctx context.Context, path string) error {
	path = expandHome(unquote(path))
	if s.depth == maxDepth {
		return fmt.Errorf("files run files more than %d deep; does %s run itself?", maxDepth, path)
	}
	file, err := safefile.OpenOther(path)
	if err != nil {
		return err
	}
	defer file.Close()
	s.depth++
	defer func() { s.depth-- }()
	return s.runScript(ctx, file, path)
}

func (s *shell) listHistory(ctx context.Context, text string) error {
	var out strings.Builder
	for _, entry := range s.history.Find(text) {
		if !strings.HasPrefix(entry, `\history`) {
			out.WriteString(s.formula(entry) + "\n")
		}
	}
	return s.page(ctx, out.String())
}
