package flumetest

import (
	"fmt"
	"slices"
	"testing"

	"flume-agent/flume"
)

// TestSelector has a selector route events, from several goroutines. Set rig.Channels first. It checks that
//
//   - the constructor starts no goroutine and makes no file in the test's temporary folders;
//   - there are routes, which name only the source's channels;
//   - Select returns one of them, and does not change the event;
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
			for i := range input.events {
				if route := selector.Select(&input.events[i]); route < 0 || route >= len(routes) {
					return fmt.Errorf("it chose route %d of %d", route, len(routes))
				}
			}
			return input.checkUnchanged()
		})
	}
	closeSelector()
}
