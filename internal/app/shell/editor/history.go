package editor

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	keptEntries  = 2000
	maxEntrySize = 256 << 10 // a longer entry is not written to the file
)

// History is past entries, oldest first, each once. Its file has a JSON string
// on each line, and is appended to, so that several shells can share it.
type History struct {
	path    string
	entries []string
}

// OpenHistory reads a history file, which need not exist. With a path of "", or
// after an error, the history lasts only as long as the process.
func OpenHistory(path string) (*History, error) {
	if path == "" {
		return &History{}, nil
	}
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &History{}, err
	}
	h := &History{path: path}
	lines := 0
	seen := map[string]bool{}
	for _, line := range slices.Backward(bytes.Split(content, []byte("\n"))) {
		var entry string
		if json.Unmarshal(line, &entry) != nil {
			continue // cut short by a crash
		}
		lines++
		if !seen[entry] && len(h.entries) < keptEntries {
			h.entries = append(h.entries, entry)
			seen[entry] = true
		}
	}
	slices.Reverse(h.entries)
	if lines > 2*keptEntries {
		return h, h.write(os.O_TRUNC, h.entries...)
	}
	return h, nil
}

// Add records an entry. Only the first failure to write is returned.
func (h *History) Add(entry string) error {
	h.entries = append(slices.DeleteFunc(h.entries, func(old string) bool { return old == entry }), entry)
	if h.path == "" || len(entry) > maxEntrySize {
		return nil
	}
	return h.write(os.O_APPEND, entry)
}

func (h *History) write(mode int, entries ...string) (err error) {
	defer func() {
		if err != nil {
			h.path = ""
		}
	}()
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, entry := range entries {
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return err
	}
	_, err = lines.WriteTo(file)
	return errors.Join(err, file.Close())
}

// Find returns the entries that hold all the words of text, in any letter case.
func (h *History) Find(text string) []string {
	words := strings.Fields(strings.ToLower(text))
	return slices.DeleteFunc(slices.Clone(h.entries), func(entry string) bool {
		entry = strings.ToLower(entry)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(entry, word) })
	})
}

// recall lets the library walk a history. It cannot add to it: the shell does,
// once it has taken passwords out.
type recall struct{ *History }

func (r recall) Len() int                  { return len(r.entries) }
func (r recall) Write(string) (int, error) { return len(r.entries), nil }
func (r recall) Dump() any                 { return r.entries }

func (r recall) GetLine(i int) (string, error) {
	if i < 0 || i >= len(r.entries) {
		return "", errors.New("no such entry")
	}
	return disarm(r.entries[i]), nil
}
