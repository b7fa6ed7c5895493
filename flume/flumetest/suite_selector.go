package flumetest

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"flume-agent/flume"
)

// TestSelector has a selector route events, from several goroutines. Set rig.Channels first. It checks that
//
//   - the constructor starts no goroutine and makes no file in the test's temporary folders;
//   - there are routes, which name only the source's channels;
//   - Select chooses among them, in the order of the events, and does not change the events;
//   - Close leaves no goroutine.
//
// Run the test with -race.
func TestSelector(t testing.TB, rig *Rig, spec flume.Spec[flume.Selector], events []flume.Event) {
	t.Helper()
	if len(events) == 0 {
		t.Fatalf("there are no events, so nothing was tested")
	}
	s := newSuite(t, rig, spec)
	routes := s.checkConstructor().Routes()
	if len(routes) == 0 {
		t.Fatalf("the selector has no routes")
	}
	for _, route := range routes {
		for _, name := range slices.Concat(route.Required, route.Optional) {
			if !slices.Contains(rig.Channels, name) {
				t.Fatalf("a route names %q, and the source's channels are %q", name, rig.Channels)
			}
		}
	}
	selector, _ := s.build()
	closeSelector := s.open(selector)
	if len(routes) > 1 {
		s.concurrently("Select", func(int) error {
			input := watchEvents(events)
			var wrong error
			last := 0
			err := selector.Select(t.Context(), input.events, func(event, route int) {
				switch {
				case route < 0 || route >= len(routes):
					wrong = fmt.Errorf("it chose route %d of %d", route, len(routes))
				case event < last || event >= len(events):
					wrong = fmt.Errorf("it chose for event %d of %d, after event %d", event, len(events), last)
				}
				last = event
			})
			return cmp.Or(err, wrong, input.checkUnchanged())
		})
	}
	closeSelector()
}
