package flumetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"flume-agent/flume"
)

// Samples returns events for the suites, with bodies that are easy to damage: an
// empty one, a long one, a repeated one, and every byte but the line feed.
//
// Without arguments they have no headers, as suits a format that keeps none. Given
// key, value, key, value, each has those headers, and one named sample that is its own.
func Samples(pairs ...string) []flume.Event {
	var everyByte []byte
	for b := range 256 {
		if b != '\n' {
			everyByte = append(everyByte, byte(b))
		}
	}
	bodies := []string{
		"plain", "", " spaces and a tab\t", `{"quote": "a\"b", "list": [1, 2]}`, "żółć 日本語 🙂",
		string(everyByte), strings.Repeat("0123456789", 10_000), "twice", "twice",
	}
	events := make([]flume.Event, len(bodies))
	for i, body := range bodies {
		events[i] = Event(body, pairs...)
		if len(pairs) > 0 {
			events[i].Headers = append(events[i].Headers, flume.Header{Key: "sample", Value: fmt.Sprintf(`%d, "é"`, i)})
		}
	}
	return events
}

// watchedEvents is a copy of events to hand to a component, in memory that the suite watches.
type watchedEvents struct {
	// events is what the component gets. memory is the same headers and bodies with
	// the spare room after each, where the agent may have those of a neighbour.
	events, memory []flume.Event
	// The two as they were made.
	wantEvents, wantMemory []flume.Event
}

func watchEvents(events []flume.Event) *watchedEvents {
	l := &watchedEvents{wantEvents: events}
	for _, e := range events {
		headers := append(slices.Clone(e.Headers), flume.Header{Key: "neighbour"})
		body := append(slices.Clone(e.Body), "neighbour"...)
		l.memory = append(l.memory, flume.Event{Headers: headers, Body: body})
		l.events = append(l.events, flume.Event{Headers: headers[:len(e.Headers)], Body: body[:len(e.Body)]})
	}
	l.wantMemory = Clone(l.memory)
	return l
}

func (l *watchedEvents) checkUnchanged() error {
	if !sameEvents(l.memory, l.wantMemory) {
		return errors.New("it wrote into the headers or the body of an event, or appended to them")
	}
	if !sameEvents(l.events, l.wantEvents) {
		return errors.New("it changed the slice of events")
	}
	return nil
}

// recycle overwrites the events, as the agent does once they are delivered.
func (l *watchedEvents) recycle() {
	for _, e := range l.memory {
		clear(e.Headers)
		for i := range e.Body {
			e.Body[i] = '#'
		}
	}
	clear(l.events)
}

func sameEvents(a, b []flume.Event) bool {
	return slices.EqualFunc(a, b, func(a, b flume.Event) bool {
		return slices.Equal(a.Headers, b.Headers) && string(a.Body) == string(b.Body)
	})
}

// writeWatched has write take a copy of events, which is then recycled. It returns the
// events that succeeded and the verdicts on the others, or how write broke its contract.
func writeWatched(events []flume.Event, write func([]flume.Event) error) (written []flume.Event, verdicts flume.EventErrors, breach error) {
	l := watchEvents(events)
	defer l.recycle()
	verdicts, breach = checkVerdicts(write(l.events), len(events))
	for i, e := range events {
		if !slices.ContainsFunc(verdicts, func(v flume.EventError) bool { return v.Index == i }) {
			written = append(written, e)
		}
	}
	return written, verdicts, errors.Join(breach, l.checkUnchanged())
}

// firstRetry returns the error of the first event that failed and was not rejected, or nil.
func firstRetry(verdicts flume.EventErrors) error {
	for _, v := range verdicts {
		if !v.Rejected {
			return v.Err
		}
	}
	return nil
}

// without returns what is left of all when each of some has been taken out once.
func without(all, some []string) (rest []string) {
	counts := map[string]int{}
	for _, text := range some {
		counts[text]++
	}
	for _, text := range all {
		counts[text]--
		if counts[text] < 0 {
			rest = append(rest, text)
		}
	}
	return rest
}

// difference says how got differs from want, in any order, or returns nil.
func difference(got, want []string) error {
	var errs []error
	if missing := without(want, got); len(missing) > 0 {
		errs = append(errs, fmt.Errorf("%d of %d events are missing, such as %.100q", len(missing), len(want), missing[0]))
	}
	if extra := without(got, want); len(extra) > 0 {
		errs = append(errs, fmt.Errorf("%d events are repeated or unknown, such as %.100q", len(extra), extra[0]))
	}
	return errors.Join(errs...)
}
