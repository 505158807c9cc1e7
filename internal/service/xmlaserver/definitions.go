package xmlaserver

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// listedBytes is the text that takes as much memory as one member of a set that is kept written out.
const listedBytes = 5

// chargeText refuses a statement that defines something, unless the call has a session with room for its text.
func (c *call) chargeText(text string) error {
	if c.session == nil {
		return errs.New(olap.ErrBadRequest, "CREATE and DROP need an XMLA session: send a BeginSession header, or use WITH")
	}
	return c.handler.sessions.charge(c.session, int64(len(text)), &c.handler.options)
}

// keepDefinitions has the call's session keep what is defined in a database from now on.
// A short statement can make a set of millions of members, so those are charged too.
func (c *call) keepDefinitions(ctx context.Context, db *database) error {
	if _, err := db.pin(ctx); err != nil { // nothing is kept for roles that the caller lacks
		return err
	}
	db.Session = c.handler.sessions.state(c.session, db.stateKey(), db.Session, true)
	db.Admit = func(moreMembers int) error {
		return c.handler.sessions.charge(c.session, int64(moreMembers)*listedBytes, &c.handler.options)
	}
	return nil
}

// charge counts a definition's text against the allowances of its session and of
// all sessions, so that clients cannot grow them without end. For want of room it
// ends the largest sessions of whoever has more than this session's owner would.
func (all *sessions) charge(s *session, bytes int64, o *Options) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if limit := min(o.MaxRequestBytes, o.MaxDefinedBytes/2); s.defined+bytes > limit {
		return errs.New(olap.ErrLimit, "this session's definitions would pass the limit of %d bytes; begin a new session", limit)
	}
	for bytes > 0 {
		total := bytes
		byOwner := map[string]int64{s.owner: bytes}
		for _, other := range all.byID {
			if !all.expired(other) {
				total += other.defined
				byOwner[other.owner] += other.defined
			}
		}
		if total <= o.MaxDefinedBytes {
			break
		}
		largest := all.largestLocked(byOwner)
		if largest == nil || byOwner[largest.owner] <= byOwner[s.owner] {
			return errs.New(olap.ErrBusy,
				"the definitions of all sessions would pass the server's limit of %d bytes; end some, or use WITH", o.MaxDefinedBytes)
		}
		all.displaceLocked(largest)
	}
	s.defined += bytes
	return nil
}

// largestLocked returns the session with the most definitions, of the owner with the most.
func (all *sessions) largestLocked(byOwner map[string]int64) (largest *session) {
	for _, s := range all.byID {
		switch {
		case all.expired(s):
		case largest == nil, byOwner[s.owner] > byOwner[largest.owner], s.owner == largest.owner && s.defined > largest.defined:
			largest = s
		}
	}
	return largest
}
