package flume_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
)

// pollWaits polls once for each result, and returns the milliseconds before each poll.
func pollWaits(t *testing.T, backoff flume.Backoff, results ...bool) (waits []int64) {
	synctest.Test(t, func(t *testing.T) {
		errEnd, last := errors.New("end"), time.Now()
		err := flume.Poll(t.Context(), backoff, func() (bool, error) {
			waits, last = append(waits, time.Since(last).Milliseconds()), time.Now()
			if len(waits) > len(results) {
				return true, errEnd
			}
			return results[len(waits)-1], nil
		})
		if !errors.Is(err, errEnd) {
			t.Errorf("Poll returned %v", err)
		}
	})
	return waits
}

func TestPollWaitsLongerUntilThereIsProgress(t *testing.T) {
	backoff := flume.Backoff{Increment: 100 * time.Millisecond, Max: 250 * time.Millisecond}
	expect.Equal(t, pollWaits(t, backoff, false, false, false, false, true, true, false), 0, 100, 200, 250, 250, 0, 0, 100)
}

func TestPollDoesNotSpinWithoutABackoff(t *testing.T) {
	expect.Equal(t, pollWaits(t, flume.Backoff{}, false, false), 0, 1, 1)
}

func TestPollEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began, polls := time.Now(), 0
		// The second time, the context has ended already.
		for range 2 {
			err := flume.Poll(ctx, flume.Backoff{Increment: time.Hour, Max: time.Hour}, func() (bool, error) {
				polls++
				return false, nil
			})
			if err != nil || polls != 1 || time.Since(began) != time.Second {
				t.Errorf("Poll returned %v after %d polls and %v", err, polls, time.Since(began))
			}
		}
	})
}
