package localcube

import (
	"context"
	"errors"

	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/process"
	"github.com/pivotkit/pivotkit/olap"
)

// OptimizeOptions steer [Optimize]. The zero value gives a modest design for uniform use.
type OptimizeOptions struct {
	// Objects names cubes, measure groups or partitions, as [Command.Object] does. None stands for all.
	Objects []string
	// Requests is the workload, numbered as the file's schema is, each as often
	// as it is made. A partition that none of them touches stays as it is.
	Requests []olap.Request
	// Gain is the target, in percent of the most that can be gained. Zero sets none.
	Gain int
	// MaxBytes is the size budget of each partition. Zero stands for 8% of its
	// facts or, with a Gain, for as much as they take.
	MaxBytes int64
	// Reset goes back to the aggregations that the definition asks for.
	Reset bool
	// DryRun reports the designs, and changes nothing.
	DryRun bool
	// Location is as in [ProcessOptions]. Only HOLAP partitions need their source.
	Location string
	Resources
}

// Optimize designs aggregations anew, partition by partition, and computes
// them. A partition keeps its design when its facts are processed again.
func Optimize(ctx context.Context, path string, o OptimizeOptions) (*Report, error) {
	if o.Gain < 0 || o.Gain > 100 || o.MaxBytes < 0 {
		return nil, errors.New("the gain is a percentage up to 100, and the size cannot be negative")
	}
	options := o.options()
	options.DryRun = o.DryRun
	options.Location = o.Location
	goal := plan.Goal{Objects: o.Objects, Requests: o.Requests, Gain: float64(o.Gain) / 100, Bytes: o.MaxBytes, Reset: o.Reset}
	return reported(path, func() (*process.Result, error) { return process.Optimize(ctx, path, goal, options) })
}
