//go:build unix

package editor

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// stopProcess stops the job as Ctrl-Z would, and returns when it goes on.
func stopProcess() {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	if syscall.Kill(0, syscall.SIGTSTP) != nil {
		return
	}
	select {
	case <-resumed:
	case <-time.After(time.Second): // with no shell to return to, the system ignores the signal
	}
}
