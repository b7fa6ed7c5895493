package metrics

import (
	"go.uber.org/zap"

	"flume-agent/flume"
)

// The counters that sum up losses. A component declares the ones that it can have, so that they start at 0.
var (
	EventDropCount         = Definition{"EventDropCount", "Events read and then lost, for a reason given in the log."}
	EventLostCount         = Definition{"EventLostCount", "Events that were in damaged or deleted files."}
	EventUnroutedCount     = Definition{"EventUnroutedCount", "Events dropped because the selector gave them no channel."}
	EventOptionalDropCount = Definition{"EventOptionalDropCount", "Copies dropped because an optional channel was full."}
	LostByteCount          = Definition{"LostByteCount", "Bytes of input known to have been lost before they were delivered."}
)

// Definition names a counter.
type Definition struct{ Name, Help string }

// Declare makes the counters exist.
func Declare(m flume.Metrics, counters ...Definition) {
	for _, c := range counters {
		m.Counter(c.Name, c.Help)
	}
}

func eventCounter(r flume.Reason) Definition {
	switch r {
	case flume.Unrouted:
		return EventUnroutedCount
	case flume.OptionalFull:
		return EventOptionalDropCount
	case flume.Damaged, flume.Deleted, flume.Truncated:
		return EventLostCount
	default:
		return EventDropCount
	}
}

// Lose counts a loss and logs it. Every loss in the agent goes through here.
// The message is constant, since the log is rate-limited by message.
func (s *Set) Lose(log *zap.Logger, loss flume.Loss, message string, details ...zap.Field) {
	if loss.Events > 0 {
		counter := eventCounter(loss.Reason)
		s.Counter(counter.Name, counter.Help).Add(loss.Events)
	}
	if loss.Bytes > 0 {
		s.Counter(LostByteCount.Name, LostByteCount.Help).Add(loss.Bytes)
	}
	for set := s; set != nil; set = set.parent {
		set.losses.add(s.owner, loss, message)
	}
	log.Error(message, append(LossFields(loss), details...)...)
}

// LossFields returns a loss as every log line gives it.
func LossFields(l flume.Loss) []zap.Field {
	fields := []zap.Field{zap.String("reason", string(l.Reason))}
	if l.Events > 0 {
		fields = append(fields, zap.Int64("eventsLost", l.Events))
	}
	if l.Bytes > 0 {
		fields = append(fields, zap.Int64("bytesLost", l.Bytes))
	}
	return fields
}
