package xmlaserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// sessions holds the XMLA sessions. Expired ones are dropped as others are used.
type sessions struct {
	limit int
	idle  time.Duration

	mu    sync.Mutex // guards all sessions' fields too
	byID  map[string]*session
	swept time.Time
}

// session belongs to the user who began it.
type session struct {
	id, user string
	owner    string // whose share it is part of: the user, or else the address
	used     time.Time
	catalog  string                     // the last that a request named
	states   map[string]*engine.Session // by database and roles, from the first CREATE on
	defined  int64                      // the bytes of the statements that made those
	running  map[*call]context.CancelCauseFunc

	pushing sync.Mutex // guards pushed, for as long as a chunk is being loaded
	pushed  pushed
}

func newSessions(limit int, idle time.Duration) *sessions {
	return &sessions{limit: limit, idle: idle, byID: map[string]*session{}}
}

func (all *sessions) expired(s *session) bool {
	return len(s.running) == 0 && time.Since(s.used) > all.idle
}

// enter puts a call in the session that its header begins or names.
func (all *sessions) enter(c *call, cancel context.CancelCauseFunc) (*session, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	begin := c.request.sessionVerb == "BeginSession"
	if begin && len(all.byID) >= all.limit || time.Since(all.swept) > time.Minute {
		maps.DeleteFunc(all.byID, func(_ string, s *session) bool { return all.expired(s) })
		all.swept = time.Now()
	}
	s := all.byID[c.request.sessionID]
	switch {
	case begin && len(all.byID) >= all.limit && !all.makeRoomLocked(c.sender):
		return nil, errs.New(olap.ErrBusy, "the server has reached its limit of %d sessions; end some, or try again later", all.limit)
	case begin:
		s = &session{
			id:      rand.Text(),
			user:    c.caller.User,
			owner:   c.sender,
			states:  map[string]*engine.Session{},
			running: map[*call]context.CancelCauseFunc{},
		}
		all.byID[s.id] = s
	case s == nil || s.user != c.caller.User || all.expired(s):
		return nil, noSession()
	}
	s.running[c] = cancel
	if c.request.catalog == "" {
		c.request.catalog = s.catalog
	}
	return s, nil
}

// makeRoomLocked ends the stalest session of whoever has the most, so that neither
// a client that never ends its sessions nor a greedy user keeps others out. One in
// which something runs is the last choice, and is not ended for its owner's sake.
func (all *sessions) makeRoomLocked(owner string) bool {
	held := map[string]int{}
	for _, s := range all.byID {
		held[s.owner]++
	}
	inUse := func(s *session) int { return min(len(s.running), 1) }
	var spare *session
	for _, s := range all.byID {
		if held[s.owner] < 2 || s.owner != owner && held[s.owner] <= held[owner] {
			continue
		}
		if len(s.running) > 0 && held[s.owner] <= held[owner]+1 {
			continue
		}
		if spare == nil || cmp.Or(held[s.owner]-held[spare.owner], inUse(spare)-inUse(s), spare.used.Compare(s.used)) > 0 {
			spare = s
		}
	}
	if spare != nil {
		all.displaceLocked(spare)
	}
	return spare != nil
}

// displaceLocked ends a session to make room for another.
func (all *sessions) displaceLocked(s *session) {
	for _, cancel := range s.running {
		cancel(errs.New(olap.ErrBusy, "the server ended this session to make room for a user who had less; begin a new one"))
	}
	delete(all.byID, s.id)
}

func noSession() error {
	return errs.New(soap.ErrNoSession, "the session ID cannot be found: it has ended or expired, so begin a new session")
}

// leave takes a call out of its session. A session whose first request failed
// ends too, since its client never learns of it.
func (all *sessions) leave(c *call, failed bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := c.session
	delete(s.running, c)
	s.used = time.Now()
	if !failed {
		s.catalog = c.request.catalog
	}
	if verb := c.request.sessionVerb; verb == "EndSession" || verb == "BeginSession" && failed {
		s.cancel(c)
		delete(all.byID, s.id)
		c.session = nil
	}
}

// cancel stops what runs in a session, on behalf of its user or an administrator.
func (all *sessions) cancel(c *call, id string) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byID[id]
	if s == nil || s.user != c.caller.User && !c.caller.Admin {
		return noSession()
	}
	s.cancel(c)
	return nil
}

func (s *session) cancel(but *call) {
	for c, cancel := range s.running {
		if c != but {
			cancel(errs.New(context.Canceled, "the request was cancelled"))
		}
	}
}

func (all *sessions) endAll() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range all.byID {
		s.cancel(nil)
	}
	clear(all.byID)
}

// state returns the session's own evaluator for a key. If it has none, that is
// fresh, which it keeps if the call is to define something.
func (all *sessions) state(s *session, key string, fresh *engine.Session, keep bool) *engine.Session {
	all.mu.Lock()
	defer all.mu.Unlock()
	if own := s.states[key]; own != nil {
		return own
	}
	if keep {
		s.states[key] = fresh
	}
	return fresh
}
