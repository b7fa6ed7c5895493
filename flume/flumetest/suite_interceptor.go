package flumetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"flume-agent/flume"
)

// TestInterceptor passes events through an interceptor, from one goroutine and then from several. It checks that
//
//   - the constructor starts no goroutine and makes no file in the test's temporary folders;
//   - Intercept never writes into an event's old headers or body, and leaves no key twice;
//   - its verdicts are valid, and any other error leaves the batch as it was;
//   - what it puts into a batch stays the same through later calls, and after earlier batches are recycled;
//   - Close leaves no goroutine.
//
// Give it events that take each of its paths, and run the test with -race. Whether
// the edits are the right ones is for a test of your own.
func TestInterceptor(t testing.TB, rig *Rig, spec flume.Spec[flume.Interceptor], events []flume.Event) {
	t.Helper()
	if len(events) == 0 {
		t.Fatalf("there are no events, so nothing was tested")
	}
	s := newSuite(t, rig, spec)
	s.checkConstructor()
	interceptor, _ := s.build()
	closeInterceptor := s.open(interceptor)
	s.must("Intercept", func() error { return interceptTwice(interceptor, events) })
	s.must("Intercept with an ended context", func() error {
		_, err := intercept(endedContext(), interceptor, events)
		return err
	})
	s.concurrently("Intercept", func(int) error { return interceptTwice(interceptor, events) })
	closeInterceptor()
}

// intercepted is a batch after Intercept, with a copy of what it then held.
type intercepted struct {
	input  *watchedEvents
	batch  *flume.Batch
	result []flume.Event
}

func interceptTwice(interceptor flume.Interceptor, events []flume.Event) error {
	first, err := intercept(context.Background(), interceptor, events)
	if err != nil {
		return err
	}
	reversed := slices.Clone(events)
	slices.Reverse(reversed)
	second, err := intercept(context.Background(), interceptor, reversed)
	if err != nil {
		return err
	}
	defer second.batch.Release()
	if !sameEvents(first.batch.Events, first.result) {
		return errors.New("a later call changed an earlier batch; take new bodies from Batch.Alloc or Batch.Copy")
	}
	first.input.recycle()
	first.batch.Release()
	if !sameEvents(second.batch.Events, second.result) {
		return errors.New("it put memory of an earlier batch into a later one")
	}
	return nil
}

func intercept(ctx context.Context, interceptor flume.Interceptor, events []flume.Event) (intercepted, error) {
	input, batch := watchEvents(events), flume.NewBatch(len(events))
	batch.Events = append(batch.Events, input.events...)
	result := interceptor.Intercept(ctx, batch)
	_, breach := checkVerdicts(result, len(batch.Events))
	if _, each := errors.AsType[flume.EventErrors](result); result != nil && !each {
		if !sameEvents(batch.Events, events) {
			breach = fmt.Errorf("it changed the batch, yet its error says that it is unavailable: %w", result)
		} else if ctx.Err() == nil {
			breach = fmt.Errorf("it is unavailable: %w", result)
		}
	}
	return intercepted{input, batch, Clone(batch.Events)}, errors.Join(breach, input.checkUnchanged(), checkKeys(batch.Events))
}

func checkKeys(events []flume.Event) error {
	for _, e := range events {
		seen := map[string]bool{}
		for _, header := range e.Headers {
			if seen[header.Key] {
				return fmt.Errorf("an event has the header %q twice", header.Key)
			}
			seen[header.Key] = true
		}
	}
	return nil
}
