package wal

import (
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

func allOf(page queue.Page) queue.Mask { return slices.Repeat(queue.Mask{true}, len(page.Events)) }

// drainByView is drain as a replay does it.
func (s *simLog) drainByView() (numbers []int, unreadable int) {
	view := s.View()
	defer view.Close()
	for {
		page, err := view.Next()
		if errors.Is(err, io.EOF) {
			return numbers, unreadable
		}
		expect.NoError(s.t, err)
		unreadable += page.Unreadable
		if lease := view.Take(allOf(page)); lease != nil {
			numbers = append(numbers, numbersOf(lease)...)
			lease.Commit()
		}
	}
}

func TestAViewHasTheEventsThatOutliveTheirFile(t *testing.T) {
	for _, later := range []time.Duration{0, time.Minute} {
		simulate(t, func(s *simLog) {
			s.options.MaxFileSize = 500
			s.start()
			for n := 0; n < 100; n += 10 {
				s.put(n, n+10)
			}
			s.removeAll("/data/*")
			time.Sleep(later)
			numbers, unreadable := s.drainByView()
			equal(t, "events", numbers, span(0, 100))
			equal(t, "unreadable", unreadable, 0)
			equal(t, "held", s.held.Load(), 0)
		})
	}
}

func TestAViewTakesNoEventThatWasCountedAsLost(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.options.MaxFileSize = 50_000
		s.start()
		s.putBulky(0, 200)
		view := s.View()
		defer view.Close()
		var page queue.Page
		for len(page.Events) == 0 || numberOf(page.Events[0]) < 150 {
			var err error
			page, err = view.Next()
			expect.NoError(t, err)
		}
		s.removeAll("/data/*")
		time.Sleep(time.Minute)
		if lease := view.Take(allOf(page)); lease != nil {
			lease.Commit()
		}
		s.drain()
		equal(t, "held", s.held.Load(), 0)
	})
}
