package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
)

// log is the files of a table's log.
type log struct {
	folder      string
	openParquet OpenParquet
}

var (
	commitName     = regexp.MustCompile(`^(\d{20})\.json$`)
	checkpointName = regexp.MustCompile(`^(\d{20})\.checkpoint\.(?:parquet|[[:xdigit:]-]{36}\.(?:json|parquet)|\d{10}\.(\d{10})\.parquet)$`)
)

// latest returns the files of the newest checkpoint that has all of its parts,
// if there is one, and the commits that follow it.
func (l log) latest() (checkpoint, commits []string, err error) {
	entries, err := os.ReadDir(l.folder) // sorted, and so by version
	if err != nil {
		return nil, nil, err
	}
	next := int64(0) // the first version that the checkpoint lacks
	byVersion := map[int64]string{}
	parts := map[string][]string{} // by version and number of parts
	for _, entry := range entries {
		name := entry.Name()
		if match := commitName.FindStringSubmatch(name); match != nil {
			byVersion[number(match[1])] = name
		}
		match := checkpointName.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		files := []string{name}
		key := match[1] + match[2]
		if match[2] != "" {
			parts[key] = append(parts[key], name)
			files = parts[key]
		}
		if int64(len(files)) >= number(match[2]) {
			checkpoint = files
			next = number(match[1]) + 1
		}
	}
	for _, version := range slices.Sorted(maps.Keys(byVersion)) {
		if version > next {
			return nil, nil, fmt.Errorf("its log lacks version %d: copy all of %s", next, LogFolder)
		}
		if version == next {
			commits = append(commits, byVersion[version])
			next++
		}
	}
	if next == 0 {
		return nil, nil, errors.New("its log has no commit")
	}
	return checkpoint, commits, nil
}

func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64) // 0 for none
	return n
}

// actions returns those of a commit or of a checkpoint, with those of its sidecars.
func (l log) actions(ctx context.Context, name string) ([]action, error) {
	own, err := l.readFile(ctx, name)
	if err != nil {
		return nil, err
	}
	all := own
	for _, a := range own {
		if a.Sidecar == nil {
			continue
		}
		more, err := l.readFile(ctx, filepath.Join("_sidecars", path.Base(unescape(a.Sidecar.Path))))
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

func (l log) readFile(ctx context.Context, name string) ([]action, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, err := safefile.OpenOther(filepath.Join(l.folder, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if strings.HasSuffix(name, ".json") {
		return decodeActions(file)
	}
	rows, err := l.openParquet(file)
	if err != nil {
		return nil, err
	}
	return checkpointActions(rows)
}

func decodeActions(r io.Reader) (actions []action, err error) {
	for decoder := json.NewDecoder(r); ; {
		var a action
		err := decoder.Decode(&a)
		if errors.Is(err, io.EOF) && len(actions) > 0 {
			return actions, nil
		}
		if err != nil {
			return nil, fmt.Errorf("it is damaged or cut short: %w", err)
		}
		actions = append(actions, a)
	}
}
