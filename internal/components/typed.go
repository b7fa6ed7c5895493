package components

import (
	"errors"

	"flume-agent/internal/event"
)

// Typed is a Serializer whose files hold one type of record each, such as one Avro schema.
type Typed interface {
	// TypeOf names the type of e's record. An encoder is given events of one type only.
	TypeOf(e *event.Event) string
}

// Verdicts turns the result of writing events[start:end] into verdicts on events.
func Verdicts(err error, start, end int) EventErrors {
	verdicts, each := errors.AsType[EventErrors](err)
	for i := range verdicts {
		verdicts[i].Index += start
	}
	for i := start; i < end && err != nil && !each; i++ {
		verdicts = append(verdicts, EventError{Index: i, Err: err})
	}
	return verdicts
}
