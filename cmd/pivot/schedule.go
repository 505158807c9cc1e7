package main

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/localcube"
)

// scheduleFlags make a server refresh its own files.
type scheduleFlags struct {
	RefreshEvery      time.Duration `group:"Refreshing" placeholder:"15m" help:"Refresh the files at this interval, as pivot refresh does. This contacts the sources that they name."`
	DimensionInterval time.Duration `group:"Refreshing" placeholder:"1h" help:"In those refreshes, skip the dimensions that were read less than this long ago."`
}

// Validate is called by the parser of the command line.
func (f *scheduleFlags) Validate() error {
	if f.RefreshEvery < 0 || f.DimensionInterval != 0 && f.RefreshEvery == 0 {
		return usagef("--refresh-every takes a positive interval, and --dimension-interval goes with it")
	}
	return nil
}

// start refreshes some files in turn, again and again, until stop is called. A
// refresh that fails leaves its file as it was, and is tried at the next turn.
func (f *scheduleFlags) start(ctx context.Context, paths []string, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for turns := time.Tick(f.RefreshEvery); ; { // with no interval there are none
			select {
			case <-ctx.Done():
				return
			case <-turns:
			}
			for _, path := range paths {
				f.refresh(ctx, path, log.With("file", path))
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (f *scheduleFlags) refresh(ctx context.Context, path string, log *slog.Logger) {
	started := time.Now()
	changes, warnings, err := f.bringUpToDate(ctx, path)
	for _, warning := range warnings {
		log.WarnContext(ctx, "refresh", "warning", warning)
	}
	switch {
	case ctx.Err() != nil:
	case err != nil:
		log.ErrorContext(ctx, "refresh failed", "error", err)
	case len(changes) == 0 && len(warnings) > 0:
		log.DebugContext(ctx, "nothing new to read")
	case len(changes) == 0:
		log.DebugContext(ctx, "up to date")
	default:
		log.InfoContext(ctx, "refreshed", "changes", strings.Join(changes, "; "), "elapsed", time.Since(started))
	}
}

func (f *scheduleFlags) bringUpToDate(ctx context.Context, path string) (changes, warnings []string, err error) {
	if saved, err := localcube.ProvenanceOf(path); err != nil {
		return nil, nil, err
	} else if saved != nil {
		report, err := refreshFromOrigin(ctx, path, "", localcube.Resources{})
		if err != nil {
			return nil, nil, err
		}
		return report.Changes, report.Warnings, nil
	}
	report, err := localcube.Refresh(ctx, path, localcube.ProcessOptions{DimensionInterval: f.DimensionInterval})
	if err != nil {
		return nil, nil, err
	}
	for _, c := range report.Changes {
		changes = append(changes, c.Kind+" "+c.Object+" "+c.Action)
	}
	return changes, report.Warnings, nil
}
