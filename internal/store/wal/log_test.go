package wal

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

func TestPutsThatArriveDuringASyncShareTheNext(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		before := s.disk.syncs
		// The writer settles the first put, so it is busy until all the others are waiting.
		appendNumbered(s.Log, 0, 1, func(error) {
			for n := 1; n <= 100; n++ {
				appendNumbered(s.Log, n, n+1, func(error) {})
			}
		})
		equal(t, "events", s.drain(), span(0, 101))
		equal(t, "syncs", s.disk.syncs-before, 2)
	})
}

func TestASinkThatKeepsUpReadsNothingFromDisk(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.options.MaxFileSize = 500
		s.start()
		s.disk.setFault(func(op operation, path string) error {
			if op == opRead {
				t.Errorf("read %s", path)
			}
			return nil
		})
		s.put(0, 100)
		equal(t, "events", s.drain(), span(0, 100))
	})
}

func TestABacklogBeyondTheCacheComesBackInOrder(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.options.MaxFileSize = 1 << 20
		s.start()
		const total = 2 * cacheBytes / 100_000
		body := make([]byte, 100_000)
		var want, got []int
		for n := range total {
			batch := flume.NewBatch(2)
			batch.Events = append(batch.Events, numbered(n), flume.Event{Body: body})
			s.Append(batch, queue.SizeOf(batch.Events), queue.Now(), nil, func(int) {})
			want = append(want, n, -1)
			if n%10 == 9 {
				lease := s.take(3)
				got = append(got, numbersOf(lease)...)
				lease.Commit()
			}
		}
		synctest.Wait()
		if s.cache.size.Bytes > cacheBytes+maxRecordBytes || len(s.unread) == 0 {
			t.Fatalf("%+v is cached, and %d segments are unread", s.cache.size, len(s.unread))
		}
		equal(t, "events", append(got, s.drain()...), want)
	})
}

func TestAKillRepeatsOnlyWhatWasOnLoan(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.put(0, 20)
		s.take(5).Commit()
		s.take(5)
		s.take(5).Commit()
		s.kill()
		s.logs.TakeAll()
		s.start()
		equal(t, "queued", s.held.Load(), 10)
		equal(t, "events", s.drain(), slices.Concat(span(5, 10), span(15, 20)))
		equal(t, "warnings", s.logs.Len(), 0)
	})
}

func TestAPowerFailureRepeatsOnlyTheLastSecond(t *testing.T) {
	for seed := range uint64(20) {
		simulate(t, func(s *simLog) {
			s.disk = newSimDisk(seed)
			s.start()
			s.put(0, 20)
			s.take(5).Commit()
			time.Sleep(upkeepInterval)
			s.take(5).Commit()
			s.kill()
			s.disk.with(s.disk.losePower)
			s.start()
			if got := s.drain(); !slices.Equal(got, span(5, 20)) && !slices.Equal(got, span(10, 20)) {
				t.Fatalf("seed %d: got %v", seed, got)
			}
		})
	}
}

func TestSegmentsKeepToTheirSizeTakeTurnsAndAreDeleted(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.options.Data, s.options.MaxFileSize = []string{"/a", "/b"}, 300
		s.start()
		s.put(0, 200)
		s.stop()
		a, b := s.files("/a/segment*"), s.files("/b/segment*")
		if len(a) < 5 || len(b)-len(a) > 1 || len(b) < len(a) {
			t.Fatalf("the folders hold %d and %d segments", len(a), len(b))
		}
		for _, path := range append(a, b...) {
			if size := len(s.disk.names[path].cached); size > 300 {
				t.Errorf("%s has %d bytes", path, size)
			}
		}
		s.start()
		equal(t, "events", s.drain(), span(0, 200))
		equal(t, "files", append(s.files("/a/segment*"), s.files("/b/segment*")...), nil)
	})
}

func TestAnIdleLogGivesItsSpaceBack(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.put(0, 50_000)
		s.drain()
		time.Sleep(upkeepInterval)
		equal(t, "files", s.files("/data/segment*"), nil)
	})
}

func TestAFolderShortOfSpaceIsPassedOver(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.options.Data, s.options.Limits = []string{"/a", "/b"}, Limits{MaxFileSize: 1 << 20, MinFreeSpace: 1000}
		s.disk.space["/b"] = 1500
		s.start()
		for n := 0; n < 500; n += 10 {
			expect.NoError(t, s.Writable(queue.Size{Events: 10, Bytes: 300}))
			s.put(n, n+10)
		}
		equal(t, "failed writes", s.count("EventPutErrorCount"), 0)
		equal(t, "events", s.drain(), span(0, 500))
	})
}

func TestAFullDiskRefusesDrainsAndResumes(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.put(0, 50)
		s.disk.with(func() { s.disk.space["/checkpoint"], s.disk.space["/data"] = 0, 1500 })
		settled := make(chan error, 1)
		appendNumbered(s.Log, 50, 80, func(err error) { settled <- err })
		time.Sleep(time.Minute)
		if err := s.Writable(queue.Size{Events: 1}); !errors.Is(err, syscall.ENOSPC) || len(settled) > 0 {
			t.Fatalf("Writable gave %v, and %d puts were settled", err, len(settled))
		}
		equal(t, "events", s.drain(), span(0, 50))
		expect.NoError(t, <-settled)
		expect.NoError(t, s.Writable(queue.Size{Events: 1}))
		equal(t, "events", s.drain(), span(50, 80))
		equal(t, "failed checkpoints", s.count("CheckpointWriteErrorCount"), 0)
	})
}

func TestCloseAbandonsWhatCannotBeStored(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.disk.space["/data"] = 0
		s.start()
		settled := make(chan error, 2)
		appendNumbered(s.Log, 0, 1, func(err error) { settled <- err })
		log := s.Log
		s.stop()
		appendNumbered(log, 1, 2, func(err error) { settled <- err })
		equal(t, "outcomes", []error{<-settled, <-settled}, []error{ErrClosed, ErrClosed})
	})
}

func TestADiskThatIsDownCostsNothing(t *testing.T) {
	down := func(op operation, path string) error {
		if op != opOpen && strings.HasPrefix(path, "/data") {
			return syscall.EIO
		}
		return nil
	}
	simulate(t, func(s *simLog) {
		s.start()
		s.put(0, 10)
		s.stop()

		s.disk.setFault(down)
		if err := s.tryStart(); !errors.Is(err, syscall.EIO) {
			t.Fatalf("the start gave %v", err)
		}

		opens := 0
		s.disk.setFault(func(op operation, path string) error {
			if op == opOpen && strings.HasSuffix(path, ".wal") {
				opens++
			}
			if opens > 1 {
				return down(op, path)
			}
			return nil
		})
		s.start()
		time.Sleep(time.Minute)
		equal(t, "events", s.drain(), nil)
		s.disk.setFault(nil)
		time.Sleep(maxRetryDelay)
		equal(t, "events", s.drain(), span(0, 10))
		equal(t, "damage", s.count("DamageCount"), 0)
	})
}
