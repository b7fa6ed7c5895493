package wal

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
)

const checkpointPath = "/checkpoint/" + CheckpointName

// removeAll deletes the files that match pattern, and returns them.
func (s *simLog) removeAll(pattern string) map[string]*simInode {
	synctest.Wait()
	removed := map[string]*simInode{}
	s.disk.with(func() {
		for path, inode := range s.disk.names {
			if ok, _ := filepath.Match(pattern, path); ok {
				removed[path] = inode
				delete(s.disk.names, path)
				delete(s.disk.durable, path)
			}
		}
	})
	return removed
}

func TestADeletedOpenSegmentLosesNothing(t *testing.T) {
	for name, notice := range map[string]func(*simLog){
		"by a put":      func(s *simLog) { s.put(10, 20); s.kill(); s.disk.with(s.disk.losePower) },
		"by the upkeep": func(s *simLog) { time.Sleep(upkeepInterval); s.kill(); s.start(); s.put(10, 20); s.stop() },
		"by Close":      func(s *simLog) { s.stop(); s.start(); s.put(10, 20); s.stop() },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *simLog) {
				s.start()
				s.put(0, 10)
				s.take(4).Commit()
				s.removeAll("/*/*")
				notice(s)
				s.start()
				equal(t, "events", s.drain(), span(4, 20))
				equal(t, "losses", s.losses(), nil)
				equal(t, "failed writes", s.count("EventPutErrorCount"), 0)
			})
		})
	}
}

// deleteBacklog deletes 200 events of which some are in memory, some in open files, and some in neither.
func (s *simLog) deleteBacklog() (removed map[string]*simInode) {
	s.options.MaxFileSize = 50_000
	s.start()
	s.putBulky(0, 200)
	return s.removeAll("/data/*")
}

func TestDeletedEventsAreDeliveredOrCountedOnce(t *testing.T) {
	for name, then := range map[string]func(*simLog){
		"drained at once": func(*simLog) {},
		"drained later":   func(*simLog) { time.Sleep(time.Minute) },
		"stopped":         func(s *simLog) { s.stop(); s.start() },
		"killed": func(s *simLog) {
			time.Sleep(time.Minute)
			counted := s.losses()[0]
			s.kill() // What it counts now, a killed process would not.
			s.options.Metrics = metrics.NewSet()
			s.options.Metrics.Lose(s.options.Log, counted, "before the kill")
			s.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *simLog) {
				s.deleteBacklog()
				then(s)
				got := s.drain()
				equal(t, "events held", s.held.Load(), 0)
				s.stop()
				s.start()
				equal(t, "events after a restart", s.drain(), nil)
				equal(t, "delivered and lost", len(got)+s.lost(flume.Deleted), 200)
				equal(t, "EventLostCount", s.count("EventLostCount"), 200-len(got))
				if !slices.Contains(got, 199) || slices.Contains(got, 0) == (name == "killed") || slices.Contains(got, 150) {
					t.Fatalf("got %v", got)
				}
			})
		})
	}
}

func TestFilesThatComeBackAreDelivered(t *testing.T) {
	simulate(t, func(s *simLog) {
		removed := s.deleteBacklog()
		time.Sleep(time.Minute)
		s.disk.with(func() { maps.Copy(s.disk.names, removed) })
		got := s.drain()
		s.stop()
		s.start()
		equal(t, "events", slices.Compact(slices.Sorted(slices.Values(append(got, s.drain()...)))), span(0, 200))
	})
}

func TestWhatCannotBeStoredAgainIsCountedAtClose(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.put(0, 20)
		delivered, returned := s.take(2), s.take(3)
		s.removeAll("/data/*")
		s.disk.with(func() { s.disk.space["/data"] = 0 })
		time.Sleep(time.Minute)
		equal(t, "lost while running", s.lost(flume.Deleted), 0)
		s.stop()
		equal(t, "lost at Close", s.lost(flume.Deleted), 15)
		delivered.Commit()
		returned.Rollback()
		equal(t, "events held", s.held.Load(), 0)
		s.start()
		equal(t, "lost in all", s.lost(flume.Deleted), 18)
	})
}

func TestAStartCountsWhatWasDeletedOrCutMeanwhile(t *testing.T) {
	for name, end := range map[string]func(*simLog){
		"a stop": (*simLog).stop,
		"a kill": func(s *simLog) { time.Sleep(upkeepInterval); s.kill() },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *simLog) {
				s.start()
				s.put(0, 10)
				s.take(4).Commit()
				end(s)
				s.removeAll("/data/*")
				s.start()
				s.put(10, 20)
				end(s)
				s.edit(s.files("/data/segment*")[0], func(layout) []byte { return nil })
				for range 2 {
					s.start()
					s.kill()
				}
				equal(t, "losses", s.losses(), []flume.Loss{{Reason: flume.Deleted, Events: 6}, {Reason: flume.Truncated, Events: 10}})
			})
		})
	}
}

// Whatever is deleted when, each event is delivered once or counted once.
func TestDeletionsConserveEvents(t *testing.T) {
	for seed := range *crashSeeds / 30 {
		simulate(t, func(s *simLog) {
			dice := rand.New(rand.NewPCG(seed, 3))
			s.options.MaxFileSize = []int64{20_000, 200_000, 1 << 30}[dice.IntN(3)]
			s.start()
			var leases []*Lease
			var got []int
			end := func(lease *Lease) {
				if s.Log == nil || dice.IntN(3) > 0 {
					lease.Rollback()
					return
				}
				got = append(got, numbersOf(lease)...)
				lease.Commit()
			}
			sent := 0
			for range 50 {
				switch action := dice.IntN(20); {
				case action < 5:
					more := dice.IntN(60)
					s.putBulky(sent, sent+more)
					sent += more
				case action < 11:
					if lease := s.take(1 + dice.IntN(60)); lease != nil {
						leases = append(leases, lease)
					}
				case action < 15 && len(leases) > 0:
					i := dice.IntN(len(leases))
					end(leases[i])
					leases = slices.Delete(leases, i, i+1)
				case action == 15:
					s.removeAll([]string{"/*/*", "/data/*", "/data/*[0-3].wal", "/data/*[147]-*", checkpointPath}[dice.IntN(5)])
				case action == 16:
					s.stop()
					for _, lease := range leases {
						end(lease)
					}
					leases = nil
					s.start()
				default:
					time.Sleep(time.Duration(dice.IntN(1500)) * time.Millisecond)
				}
			}
			for _, lease := range leases {
				end(lease)
			}
			got = append(got, s.drain()...)
			distinct := len(slices.Compact(slices.Sorted(slices.Values(got))))
			if lost := s.count("EventLostCount"); distinct != len(got) || distinct+lost != sent || s.held.Load() != 0 || s.count("DamageCount") > 0 {
				t.Fatalf("seed %d: of %d, %d were delivered in %d deliveries, %d lost and %d held", seed, sent, distinct, len(got), lost, s.held.Load())
			}
		})
	}
}

func TestADeletedSegmentIsReadWhileItCannotBeWrittenAgain(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.putBulky(0, 150)
		s.removeAll("/data/*")
		s.disk.setFault(func(op operation, _ string) error {
			if op == opWrite {
				return syscall.ENOSPC
			}
			return nil
		})
		time.Sleep(time.Minute)
		equal(t, "events", s.drain(), span(0, 150))
		equal(t, "losses", s.losses(), nil)
	})
}
