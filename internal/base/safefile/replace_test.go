package safefile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
)

func put(path, text string, outcome error) error {
	return safefile.ReplaceWith(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, outcome)
	})
}

func TestFileHasTheOldContentOrTheNew(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	link := filepath.Join(t.TempDir(), "link")
	if err := errors.Join(put(path, "old", nil), os.Chmod(path, 0o640), os.Symlink(path, link)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		outcome error
		want    string
	}{{io.ErrShortWrite, "old"}, {nil, "new"}} {
		if err := put(link, "new", c.outcome); !errors.Is(err, c.outcome) {
			t.Errorf("got %v, want %v", err, c.outcome)
		}
		content, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		files, _ := os.ReadDir(dir)
		if string(content) != c.want || info.Mode().Perm() != 0o640 || len(files) != 1 {
			t.Errorf("after %v it holds %q with mode %v, among %v", c.outcome, content, info.Mode(), files)
		}
	}
}

func TestDeviceIsWrittenDirectly(t *testing.T) {
	draft, err := safefile.StartDraft(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer draft.Close()
	if hidden, _ := filepath.Glob(filepath.Join(filepath.Dir(os.DevNull), ".pivot-*")); len(hidden) > 0 {
		t.Errorf("a draft was made: %v", hidden)
	}
}

func TestALinkToNothingIsNotReplaced(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink("missing", link); err != nil {
		t.Fatal(err)
	}
	err := put(link, "new", nil)
	if to, _ := os.Readlink(link); err == nil || to != "missing" {
		t.Errorf("got %v, and a link to %q", err, to)
	}
}
