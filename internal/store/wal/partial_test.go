package wal

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

// commitMost commits a lease but for every nth event, which it returns still leased.
func commitMost(lease *Lease, nth int) *Lease {
	mask := make(queue.Mask, lease.Size().Events)
	for i := 1; i < len(mask); i += nth {
		mask[i] = true
	}
	stuck := lease.Split(mask)
	lease.Commit()
	return stuck
}

func TestARestartRepeatsNoNeighbourOfEventsOnLoan(t *testing.T) {
	for name, end := range map[string]func(*simLog){
		"a stop":          (*simLog).stop,
		"a kill":          (*simLog).kill,
		"a power failure": func(s *simLog) { time.Sleep(upkeepInterval); s.kill(); s.disk.with(s.disk.losePower) },
		"a deletion":      func(s *simLog) { s.removeAll(checkpointPath); time.Sleep(upkeepInterval); s.kill() },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *simLog) {
				s.options.MaxFileSize = 100_000
				s.start()
				var want []int
				for n := 0; n < 66_000; n += 1000 {
					s.put(n, n+1000)
					want = append(want, numbersOf(commitMost(s.take(1000), 2))...)
				}
				for range 2 {
					end(s)
					s.start()
				}
				if got := s.drain(); !slices.Equal(got, want) {
					t.Fatalf("got %d events, want %d", len(got), len(want))
				}
				end(s)
				s.start()
				equal(t, "events", s.drain(), nil)
				equal(t, "losses", s.losses(), nil)
			})
		})
	}
}

func TestTheCheckpointKeepsItsSizeWhileGapsComeAndGo(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.options.MaxFileSize = 5000
		s.start()
		var stuck []*Lease
		for n := 0; n < 60_000; n += 200 {
			s.put(n, n+200)
			stuck = append(stuck, commitMost(s.take(200), 2))
			if len(stuck) > 10 {
				stuck[0].Commit()
				stuck = stuck[1:]
			}
			time.Sleep(100 * time.Millisecond)
		}
		s.kill()
		if pages := len(s.disk.names[checkpointPath].cached) / pageSize; pages > 40 {
			t.Errorf("%d pages for 1,000 gaps", pages)
		}
		s.start()
		equal(t, "queued", s.held.Load(), 1000)
		equal(t, "losses", s.losses(), nil)
	})
}

func TestRollbacksKeepTheCacheBoundedAndInOrder(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.options.MaxFileSize = 200_000
		s.start()
		s.putBulky(0, 400)
		leases := []*Lease{s.take(80), s.take(80), s.take(80), s.take(80)}
		for _, i := range []int{1, 0, 3, 2} {
			leases[i].Rollback()
			synctest.Wait()
			if s.cache.bytes() > maxCacheBytes {
				t.Fatalf("%d bytes are cached", s.cache.bytes())
			}
		}
		equal(t, "events", s.drain(), span(0, 400))
	})
}

// BenchmarkCommit commits one event at a time, while others stay leased.
func BenchmarkCommit(b *testing.B) {
	for name, gaps := range map[string]int{"NoGaps": 0, "32000Gaps": 32_000} {
		b.Run(name, func(b *testing.B) {
			c := newCheckpoint(osFS{}, b.TempDir(), checkpointState{all: progress{}, recent: progress{}, size: slots})
			expect.NoError(b, c.open(0))
			defer c.close()
			for n := range gaps {
				expect.NoError(b, c.record(entry{uint64(n / 200), interval{2 * n, 2*n + 1}}))
			}
			for n := 0; b.Loop(); n++ {
				expect.NoError(b, c.record(entry{1 << 40, interval{n, n + 1}}))
			}
		})
	}
}
