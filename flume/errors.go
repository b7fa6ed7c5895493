package flume

import (
	"errors"
	"fmt"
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
	return fmt.Sprintf("%d not delivered, the first because: %v", len(e), e[0].Err)
}

// OrNil returns e as an error, or nil if it is empty.
func (e EventErrors) OrNil() error {
	if len(e) == 0 {
		return nil
	}
	return e
}

// Verdicts turns the result of a call on events[start:end] into verdicts on events.
// If err holds an [EventErrors], a renumbered copy is returned. Any other
// error becomes a verdict on each of those events.
func Verdicts(err error, start, end int) EventErrors {
	if err == nil {
		return nil
	}
	var verdicts EventErrors
	if each, ok := errors.AsType[EventErrors](err); ok {
		for _, verdict := range each {
			verdict.Index += start
			verdicts = append(verdicts, verdict)
		}
		return verdicts
	}
	for i := start; i < end; i++ {
		verdicts = append(verdicts, EventError{Index: i, Err: err})
	}
	return verdicts
}
