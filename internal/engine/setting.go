package engine

import (
	"fmt"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Setting returns a text that stands for all that a statement's result depends on, besides its
// own text, its parameters and the version of the data.
func (s *Session) Setting(snap olap.Snapshot) string { return s.settingWith(snap, s.created.Load()) }

func (s *Session) settingWith(snap olap.Snapshot, created *creations) string {
	setting := s.fixedSetting
	if !created.isEmpty() {
		setting += " " + created.id
	}
	if copied, ok := snap.(standIn); ok {
		setting += fmt.Sprintf(" %#v", copied.lacks)
	}
	return setting
}

func (o Options) setting() string {
	return fmt.Sprintf("%t %q %q %d %v %s", o.IgnoreMissingMembers, o.User, o.CustomData, o.Language, o.Limits, o.Now.Format(time.RFC3339))
}
