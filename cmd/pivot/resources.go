package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pivotkit/pivotkit/localcube"
)

// resourceFlags bound the work on a cube file.
type resourceFlags struct {
	MaxParallel uint          `group:"Resources" placeholder:"N" help:"The most cores to use (default all)."`
	Memory      byteSize      `group:"Resources" placeholder:"SIZE" help:"The budget of the jobs that run at once (default 512MiB)."`
	Wait        time.Duration `group:"Resources" placeholder:"30s" help:"How long to wait for another writer of the file."`
}

// While a file is written, the heap may grow by buildGCPercent of what is in use
// and of heapFloor. Columns hold no pointers, so collecting often costs little,
// once the heap is not tiny.
const (
	buildGCPercent = 15
	heapFloor      = 128 << 20
)

// start returns the flags' resources, which show progress until done is called.
func (f resourceFlags) start(env *environment) (r localcube.Resources, done func()) {
	meter := newMeter(env)
	return localcube.Resources{MaxParallel: int(f.MaxParallel), Memory: int64(f.Memory), Wait: f.Wait, Progress: meter.show}, meter.clear
}

// watched does some work on a file, showing its progress and then its warnings.
func (f resourceFlags) watched(env *environment, work func(localcube.Resources) (*localcube.Report, error)) (*localcube.Report, error) {
	if os.Getenv("GOGC") == "" {
		defer runtime.KeepAlive(make([]byte, heapFloor)) // never touched, so it takes no memory
		defer debug.SetGCPercent(debug.SetGCPercent(buildGCPercent))
	}
	resources, done := f.start(env)
	report, err := work(resources)
	done()
	if err == nil {
		env.warnEach(report.Warnings)
	}
	return report, err
}

// byteSize is a flag such as 512MB or 1.5GiB.
type byteSize int64

// UnmarshalText reads a size.
func (s *byteSize) UnmarshalText(text []byte) error {
	const most = 1 << 50 // so that sums and shares of sizes cannot overflow
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n == 0 || n > most {
		return fmt.Errorf("%q is not a size, such as 500MB or 2GB", text)
	}
	*s = byteSize(n)
	return nil
}
