package components

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// RunSource drives an open source, in the way its kind needs, until ctx ends or it fails.
func RunSource(ctx context.Context, source Source, out Output) error {
	var err error
	switch source := source.(type) {
	case EventDriven:
		err = source.Run(ctx, out)
	case Pollable:
		err = poll(ctx, source, out)
	default:
		err = fmt.Errorf("%T is neither event-driven nor pollable", source)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

func poll(ctx context.Context, source Pollable, out Output) error {
	pace := source.Pace()
	var wait time.Duration
	for ctx.Err() == nil {
		progress, err := source.Poll(ctx, out)
		if err != nil {
			return err
		}
		if progress {
			wait = 0
			continue
		}
		// The floor keeps a zero setting from spinning.
		wait = max(min(wait+pace.Increment, pace.Max), time.Millisecond)
		select {
		case <-time.After(wait):
		case <-pace.Wake:
		case <-ctx.Done():
		}
	}
	return nil
}
