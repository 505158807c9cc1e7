package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// withFallback runs a call on the server or, while that is away, on the newest
// data that can answer all of it: what the cache has, or the offline file.
func withFallback[T any](ctx context.Context, c *Conn, do func(context.Context, backend) (T, error)) (T, error) {
	if c.fallback == nil {
		return do(ctx, c.primary)
	}
	if c.fileIsNewer(ctx) {
		result, err := fromFile(ctx, c, do)
		if err == nil && isWhole(result) {
			return result, nil
		}
		cached, cacheErr := do(ctx, c.primary)
		if cacheErr == nil {
			return cached, nil
		}
		return result, err
	}
	result, err := do(ctx, c.primary)
	if !errors.Is(err, olap.ErrOffline) {
		return result, err
	}
	return fromFile(ctx, c, do)
}

// fileIsNewer reports whether the server is away, and the offline file was read from it after the cache last was.
func (c *Conn) fileIsNewer(ctx context.Context) bool {
	if c.db.config.Isolated { // the version that is held comes first
		return false
	}
	heard, away := c.primary.lastHeard(ctx)
	if !away {
		return false
	}
	status, err := c.fallback.Status(ctx)
	return err == nil && status.Freshness.AsOf.After(heard)
}

// isWhole reports whether no cell of a result has failed for want of the server.
func isWhole[T any](result T) bool {
	cellset, ok := any(result).(*Cellset)
	return !ok ||
		!slices.ContainsFunc(cellset.Cells, func(cell olap.Cell) bool { return cell.Err != nil && errors.Is(cell.Err, olap.ErrOffline) })
}

// fromFile runs a call on the offline file. What the file lacks, the server may have, so that is an [olap.ErrOffline].
func fromFile[T any](ctx context.Context, c *Conn, do func(context.Context, backend) (T, error)) (result T, err error) {
	if err = c.fallback.checkAgainst(ctx, c.primary); err == nil {
		result, err = do(ctx, c.fallback)
	}
	asked := fmt.Sprintf("so %s was asked", c.db.config.OfflineFile)
	switch {
	case err == nil:
	case isLack(err), errors.Is(err, olap.ErrDamaged):
		return result, fmt.Errorf("%w (the server is %w, %s)", err, olap.ErrOffline, asked)
	default:
		return result, fmt.Errorf("%w (the server is away, %s)", err, asked)
	}
	if cellset, ok := any(result).(*Cellset); ok && !c.db.config.PartialAnswers {
		blameOutage(cellset.Cells)
	}
	return result, nil
}

// isLack reports whether an error is for want of something that the server may have.
func isLack(err error) bool {
	return errors.Is(err, olap.ErrMissing) || errors.Is(err, olap.ErrUnknownName)
}

var errOutsideFile = errors.Join(olap.ErrOffline, olap.ErrMissing)

// blameOutage makes an [olap.ErrOffline] of each cell that needs what the offline file lacks.
func blameOutage(cells []olap.Cell) {
	for i, cell := range cells {
		if cell.Err != nil && isLack(cell.Err) {
			cells[i].Err = &Error{Kind: errOutsideFile, Span: cell.Err.Span, Message: "the server is offline: " + cell.Err.Message}
		}
	}
}
