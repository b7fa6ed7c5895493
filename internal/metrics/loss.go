package metrics

import (
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"
)

// Reason is why data was lost. It is a label of the loss metrics.
type Reason string

// The reasons.
const (
	// Unrouted is an event that the selector gave no channel.
	Unrouted Reason = "unrouted"
	// OptionalFull is the copy for an optional channel that had no room.
	OptionalFull Reason = "optional_full"
	// Overflow is a datagram that the kernel had no room for.
	Overflow Reason = "overflow"
	// TooLarge is an event past a limit of its source or channel.
	TooLarge Reason = "too_large"
	// Refused is an event that its destination refused, where the config says to drop such events.
	Refused Reason = "refused"
	// Stopped is what a component still held, or had not read, when it stopped with nothing to take its place.
	Stopped Reason = "stopped"
	// Failed is a batch from a stream that an interceptor or a channel failed on.
	Failed Reason = "failed"
	// Damaged is data that could not be read back.
	Damaged Reason = "damaged"
	// Deleted is data in a file that something else deleted.
	Deleted Reason = "deleted"
	// Truncated is data in a file that something else cut short or wrote over.
	Truncated Reason = "truncated"
)

// Loss is data that is gone for good: events, or bytes that never became events.
// Both are 0 when the amount cannot be known.
type Loss struct {
	Reason        Reason
	Events, Bytes int64
}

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
func (s *Set) Declare(counters ...Definition) {
	for _, c := range counters {
		s.Counter(c.Name, c.Help)
	}
}

func (r Reason) eventCounter() Definition {
	switch r {
	case Unrouted:
		return EventUnroutedCount
	case OptionalFull:
		return EventOptionalDropCount
	case Damaged, Deleted, Truncated:
		return EventLostCount
	default:
		return EventDropCount
	}
}

// Lose counts a loss and logs it. Every loss in the agent goes through here.
// The message is constant, since the log is rate-limited by message.
func (s *Set) Lose(log *zap.Logger, loss Loss, message string, details ...zap.Field) {
	if loss.Events > 0 {
		counter := loss.Reason.eventCounter()
		s.Counter(counter.Name, counter.Help).Add(loss.Events)
	}
	if loss.Bytes > 0 {
		s.Counter(LostByteCount.Name, LostByteCount.Help).Add(loss.Bytes)
	}
	for set := s; set != nil; set = set.parent {
		set.losses.add(loss)
	}
	log.Error(message, append(loss.Fields(), details...)...)
}

// Fields returns the loss as every log line gives it.
func (l Loss) Fields() []zap.Field {
	fields := []zap.Field{zap.String("reason", string(l.Reason))}
	if l.Events > 0 {
		fields = append(fields, zap.Int64("eventsLost", l.Events))
	}
	if l.Bytes > 0 {
		fields = append(fields, zap.Int64("bytesLost", l.Bytes))
	}
	return fields
}

// Losses returns the totals so far, in order of reason.
func (s *Set) Losses() []Loss { return s.losses.all() }

// lossTotals is a set's losses by reason.
type lossTotals struct {
	mu       sync.Mutex
	byReason map[Reason]Loss
}

func (t *lossTotals) add(loss Loss) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.byReason[loss.Reason]
	t.byReason[loss.Reason] = Loss{loss.Reason, before.Events + loss.Events, before.Bytes + loss.Bytes}
}

func (t *lossTotals) all() []Loss {
	t.mu.Lock()
	defer t.mu.Unlock()
	var all []Loss
	for _, reason := range slices.Sorted(maps.Keys(t.byReason)) {
		all = append(all, t.byReason[reason])
	}
	return all
}

func (t *lossTotals) metric(name, help string, amount func(Loss) int64) Metric {
	return Metric{Name: name, Help: help, Counter: true, Labels: []string{"reason"}, Read: func() (points []Point) {
		for _, loss := range t.all() {
			if n := amount(loss); n > 0 {
				points = append(points, Point{[]string{string(loss.Reason)}, float64(n)})
			}
		}
		return points
	}}
}
