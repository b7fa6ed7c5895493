package queuetest

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

// walk passes each page of a view to visit, and returns the bodies that it saw.
func walk(t *testing.T, view queue.View, visit func([]flume.Event)) (bodies []string) {
	t.Helper()
	defer view.Close()
	for {
		page, err := view.Next()
		if errors.Is(err, io.EOF) {
			return bodies
		} else if err != nil || page.Unreadable > 0 {
			t.Fatalf("Next: %v, and %d events are unreadable", err, page.Unreadable)
		}
		bodies = append(bodies, flumetest.Bodies(page.Events)...)
		visit(page.Events)
	}
}

func viewShowsWhatIsHeldAndTakesNothing(t *testing.T, c *subject) {
	events := Numbered(0, 30)
	Put(t, c, events[:15]...)
	Put(t, c, events[15:25]...)
	first, _ := Take(t, c, UpTo(10))
	stuck := first.Split(mask(10, 2, 7))
	first.Commit()
	view := c.View()
	Put(t, c, events[25:]...)

	held := slices.Concat(events[2:3], events[7:8], events[10:])
	expect.Equal(t, walk(t, view, func([]flume.Event) {}), flumetest.Bodies(held[:17])...)
	stuck.Rollback()
	c.expect(t, held...)
}

func viewsLeaseTakesNoRoom(t *testing.T, c *subject) {
	events := Numbered(0, 10)
	Put(t, c, events...)
	sinks, _ := Take(t, c, UpTo(2))
	view := c.View()
	walk(t, view, func(page []flume.Event) {
		lease := view.Take(mask(len(page), 1, 4, 5, 8))
		expect.Equal(t, flumetest.Bodies(lease.AppendTo(nil)), flumetest.Bodies([]flume.Event{events[4], events[5], events[8]})...)
		c.expectRoom(t, 3, nil)
		lease.Split(mask(3, 1)).Rollback()
		lease.Commit()
	})
	c.expectRoom(t, 2, nil)
	c.expectRoom(t, 3, flume.ErrFull)
	sinks.Rollback()
	c.expect(t, slices.Concat(events[:4], events[5:8], events[9:])...)
}

// viewTakesFromAnywhere has more events than a file channel keeps in memory, and a sink that takes meanwhile.
func viewTakesFromAnywhere(t *testing.T, c *subject) {
	events := Numbered(0, 400)
	for i := range events {
		events[i].Headers = flume.Headers{{Key: "padding", Value: strings.Repeat("x", 40<<10)}}
	}
	for rest := events; len(rest) > 0; {
		n := min(1+rand.IntN(20), len(rest))
		Put(t, c, rest[:n]...)
		rest = rest[n:]
	}
	gone := map[string]bool{}
	end := func(lease queue.Lease) {
		if lease == nil {
			return
		} else if rand.IntN(3) == 0 {
			lease.Rollback()
			return
		}
		for _, body := range flumetest.Bodies(lease.AppendTo(nil)) {
			if gone[body] {
				t.Fatalf("%s was taken twice", body)
			}
			gone[body] = true
		}
		lease.Commit()
	}
	view := c.View()
	seen := walk(t, view, func(page []flume.Event) {
		for range 3 {
			picked := make(queue.Mask, len(page))
			for i := range picked {
				picked[i] = rand.IntN(4) == 0
			}
			var sinks queue.Lease
			if len(page) > 9 { // Or the sink would overtake the view.
				sinks = c.TryTake(UpTo(3))
			}
			end(view.Take(picked))
			end(sinks)
		}
	})
	expect.Equal(t, seen, flumetest.Bodies(events)...)
	if len(gone) < len(events)/10 {
		t.Fatalf("only %d events were taken", len(gone))
	}
	if c.suite.Durable && rand.IntN(2) == 0 {
		c.reopen()
	}
	c.expect(t, slices.DeleteFunc(events, func(e flume.Event) bool { return gone[string(e.Body)] })...)
}
