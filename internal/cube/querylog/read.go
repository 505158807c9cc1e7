package querylog

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

const maxLine = 16 << 20

// Selection says which entries count. The zero value takes all.
type Selection struct {
	Since, Until time.Time // from Since up to, but without, Until
	Users        []string  // in any case
	SlowerThan   time.Duration
	// Top keeps only so many kinds of request, the most frequent. Requests are
	// of a kind if they differ only in the members of their filters.
	Top int
}

func (s *Selection) admits(e *Entry) bool {
	return !e.Time.Before(s.Since) && (s.Until.IsZero() || e.Time.Before(s.Until)) &&
		e.ElapsedMs >= s.SlowerThan.Seconds()*1000 &&
		(len(s.Users) == 0 || slices.ContainsFunc(s.Users, func(user string) bool { return strings.EqualFold(user, e.User) }))
}

// Workload is what a log says about one database.
type Workload struct {
	Requests   []olap.Request // each as often as it was made
	Entries    int            // in the log
	Foreign    int            // selected, but about another database, or about something that is gone
	Unreadable []int          // the lines that are no entries, such as one that a crash cut short
}

// Read returns the selected requests of a log.
func Read(ctx context.Context, log io.Reader, schema *olap.Schema, selection Selection) (w Workload, err error) {
	names := newResolver(schema)
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, maxLine)
	for line := 1; lines.Scan() && ctx.Err() == nil; line++ {
		var e Entry
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		if json.Unmarshal(lines.Bytes(), &e) != nil || e.Group == "" {
			w.Unreadable = append(w.Unreadable, line)
			continue
		}
		w.Entries++
		if !selection.admits(&e) {
			continue
		}
		if r, ok := names.request(&e); ok {
			w.Requests = append(w.Requests, r)
		} else {
			w.Foreign++
		}
	}
	if selection.Top > 0 {
		w.Requests = mostFrequent(w.Requests, selection.Top)
	}
	return w, cmp.Or(lines.Err(), ctx.Err())
}

func mostFrequent(requests []olap.Request, top int) []olap.Request {
	var kinds [][]olap.Request
	places := map[string]int{}
	for _, r := range requests {
		key := fmt.Sprint(r.Group, r.Measures, r.Grain, r.Filter.Levels())
		if _, seen := places[key]; !seen {
			places[key] = len(kinds)
			kinds = append(kinds, nil)
		}
		kinds[places[key]] = append(kinds[places[key]], r)
	}
	slices.SortStableFunc(kinds, func(a, b []olap.Request) int { return cmp.Compare(len(b), len(a)) })
	return slices.Concat(kinds[:min(top, len(kinds))]...)
}
