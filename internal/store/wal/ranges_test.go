package wal

import (
	"slices"
	"testing"
	"time"

	"flume-agent/internal/testing/expect"
)

func TestEventsKeepTheirIdentitiesAndNewOnesGetNew(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.options.MaxFileSize = 200
		s.start()
		s.put(0, 30)
		before := s.take(30).AppendRanges(nil)
		s.kill()
		s.start()
		equal(t, "identities after a restart", s.take(30).AppendRanges(nil), before)
		s.kill()
		s.removeAll("/data/*")
		s.start()
		s.put(0, 30)
		if s.Holds(before.Slice(0, 1)) || s.take(30).AppendRanges(nil)[0].Series == before[0].Series {
			t.Error("an emptied log gave out the old identities")
		}
	})
}

func TestCommitByIdentityPassesOverLeasedEvents(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.put(0, 20)
		all := s.take(20)
		ranges := all.AppendRanges(nil)
		all.Rollback()
		leased := s.take(5)
		equal(t, "holds all", s.Holds(ranges), true)
		s.Commit(slices.Concat(ranges.Slice(3, 12), ranges.Slice(10, 15)))
		equal(t, "holds a committed one", s.Holds(ranges.Slice(14, 16)), false)
		leased.Rollback()
		equal(t, "events", s.drain(), append(span(0, 5), span(15, 20)...))
		equal(t, "events held", s.held.Load(), 0)
		equal(t, "repeats dropped", s.count("EventRepeatDropCount"), 10)
	})
}

func TestTheLowMarkFollowsSyncedCommits(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.put(0, 30)
		first, second, third := s.take(10), s.take(10), s.take(10)
		ranges := second.AppendRanges(nil)
		series := ranges[0].Series
		first.Commit()
		third.Commit()
		equal(t, "before a sync", s.LowMark(series), 0)
		time.Sleep(upkeepInterval + time.Millisecond)
		equal(t, "behind a lease", s.LowMark(series), ranges[0].From)
		second.Commit()
		s.disk.setFault(func(operation, string) error { return errStopped })
		if s.Sync() == nil || s.LowMark(series) != ranges[0].From {
			t.Error("a failed sync moved the mark")
		}
		s.disk.setFault(nil)
		expect.NoError(t, s.Sync())
		equal(t, "after all", s.LowMark(series), ranges[0].To+10)
	})
}
