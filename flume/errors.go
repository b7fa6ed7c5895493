package flume

import (
	"errors"
	"fmt"
	"slices"
)

// EventErrors is a verdict on single events of a batch, in any order. The others succeeded.
//
// It may be wrapped. Joined with another error, it counts as an error of the whole batch.
type EventErrors []EventError

// EventError is the fate of one event.
type EventError struct {
	// Index is the event's place in the slice of events.
	Index int
	// Err says why it failed, and must not be nil.
	Err error
	// Rejected says that no retry can help, so a sink's event goes to the dead-letter channel.
	Rejected bool
}

func (e EventErrors) Error() string {
	if len(e) == 0 {
		return "no event failed"
	}
	if len(e) == 1 {
		return fmt.Sprintf("an event is not delivered: %v", e[0].Err)
	}
	return fmt.Sprintf("%d events are not delivered, the first because: %v", len(e), e[0].Err)
}

// OrNil returns e as an error, or nil if it is empty.
func (e EventErrors) OrNil() error {
	if len(e) == 0 {
		return nil
	}
	return e
}

// SplitError reads the result of a call on that many events. It returns verdicts in
// order, one for each event that failed, or else an error that covers all the events.
// One wrong verdict is such an error, since there is no telling which event it meant.
func SplitError(err error, events int) (EventErrors, error) {
	// errors.As would also look into a joined error, whose other parts may be about all the events.
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if verdicts, ok := inner.(EventErrors); ok { //nolint:errorlint // See above.
			return verdicts.sorted(events)
		}
	}
	return nil, err
}

func (e EventErrors) sorted(events int) (EventErrors, error) {
	for _, v := range e {
		if v.Index < 0 || v.Index >= events {
			return nil, fmt.Errorf("a verdict is on event %d of a batch of %d", v.Index, events)
		}
		if v.Err == nil {
			return nil, fmt.Errorf("the verdict on event %d has no error", v.Index)
		}
	}
	sorted := slices.Clone(e)
	slices.SortStableFunc(sorted, func(a, b EventError) int { return a.Index - b.Index })
	return slices.CompactFunc(sorted, func(a, b EventError) bool { return a.Index == b.Index }), nil
}

// Verdicts turns the result of a call on events[start:end] into verdicts on events.
// An error that covers all of those becomes a verdict on each.
func Verdicts(err error, start, end int) EventErrors {
	verdicts, err := SplitError(err, end-start)
	for i := range verdicts {
		verdicts[i].Index += start
	}
	for i := start; i < end && err != nil; i++ {
		verdicts = append(verdicts, EventError{Index: i, Err: err})
	}
	return verdicts
}
