package remote

import (
	"slices"
	"sync"
)

// Places bounds connections or open requests. One user may take them all, but
// gives some up when others come.
type Places struct {
	Limit int

	mu     sync.Mutex
	taken  int
	byUser map[string][]*place // each the oldest first
}

type place struct{ evict func() }

// Take returns how to give back a place, which may be done twice, or nil if none
// can be had. When all are taken, the user with the most loses the newest, if that
// leaves them no fewer than this one. That place's evict is called, and must not block.
func (all *Places) Take(user string, evict func()) (leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.taken >= all.Limit && !all.makeRoomLocked(user) {
		return nil
	}
	return all.addLocked(user, evict)
}

// Retake is [Places.Take] for one who gave a place back for a while, and is not refused.
func (all *Places) Retake(user string, evict func()) (leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.addLocked(user, evict)
}

func (all *Places) makeRoomLocked(user string) bool {
	greediest := user
	for name, places := range all.byUser {
		if len(places) > len(all.byUser[greediest]) {
			greediest = name
		}
	}
	places := all.byUser[greediest]
	if len(places) <= len(all.byUser[user])+1 {
		return false
	}
	newest := places[len(places)-1]
	all.removeLocked(greediest, newest)
	newest.evict()
	return true
}

func (all *Places) addLocked(user string, evict func()) (leave func()) {
	if all.byUser == nil {
		all.byUser = map[string][]*place{}
	}
	p := &place{evict}
	all.byUser[user] = append(all.byUser[user], p)
	all.taken++
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.removeLocked(user, p)
	}
}

func (all *Places) removeLocked(user string, p *place) {
	at := slices.Index(all.byUser[user], p)
	if at < 0 {
		return
	}
	all.taken--
	all.byUser[user] = slices.Delete(all.byUser[user], at, at+1)
	if len(all.byUser[user]) == 0 {
		delete(all.byUser, user)
	}
}
