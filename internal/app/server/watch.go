package server

import (
	"context"
	"time"
)

// watchPeriod is how often the server looks at its files. A request does not
// depend on it: each takes the version that is current.
const watchPeriod = 250 * time.Millisecond

// watch logs what happens to the served files, follows the users file and drops
// unused caches, until ctx ends.
func (s *Server) watch(ctx context.Context) {
	states := make([]string, len(s.library.databases))
	usersFailure := ""
	for ctx.Err() == nil {
		for i, db := range s.library.databases {
			states[i] = s.watchDatabase(ctx, db, states[i])
		}
		if s.options.Users != nil {
			usersFailure = s.watchUsers(usersFailure)
		}
		s.library.views.dropIdle(viewIdle)
		select {
		case <-ctx.Done():
		case <-time.After(watchPeriod):
		}
	}
}

// watchDatabase returns a database's version or failure, and logs it if it is not the last one.
func (s *Server) watchDatabase(ctx context.Context, db *database, last string) string {
	_, version, err := db.current(ctx)
	switch {
	case ctx.Err() != nil:
		return last
	case err != nil:
		if err.Error() != last {
			s.log.Error("cannot read a database", "database", db.name, "error", err)
		}
		return err.Error()
	case version.ID != last:
		s.log.Info("version", "database", db.name, "file", db.Path, "version", version.ID)
	}
	return version.ID
}

func (s *Server) watchUsers(lastFailure string) (failure string) {
	changed, err := s.options.Users.Reload()
	if changed {
		s.log.Info("read the users file again")
	}
	if err == nil {
		return ""
	}
	if err.Error() != lastFailure {
		s.log.Error("cannot read the users file; its users stay as they were", "error", err)
	}
	return err.Error()
}
