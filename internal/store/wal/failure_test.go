package wal

import (
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

func (s *simLog) failing() bool {
	synctest.Wait()
	return s.options.Metrics.Failing()
}

func TestALogStartsOnAFullDisk(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.put(0, 10)
		s.stop()
		s.removeAll(checkpointPath)
		s.disk.with(func() { s.disk.space["/checkpoint"], s.disk.space["/data"] = 0, 0 })
		s.start()
		equal(t, "failing", s.failing(), true)
		s.take(4).Commit()

		s.disk.with(func() { clear(s.disk.space) })
		time.Sleep(upkeepInterval)
		equal(t, "failing", s.failing(), false)
		s.put(10, 20)
		s.kill()
		s.start()
		equal(t, "events", s.drain(), span(4, 20))
	})
}

func TestHealthFollowsTheDiskWithoutAPut(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.disk.setFault(func(_ operation, path string) error {
			if strings.HasPrefix(path, "/data") {
				return syscall.EIO
			}
			return nil
		})
		appendNumbered(s.Log, 0, 1, func(error) {})
		equal(t, "failing at the first failed write", s.failing(), true)
		time.Sleep(time.Minute)
		equal(t, "failing while writes fail", s.failing(), true)
		s.disk.setFault(nil)
		time.Sleep(maxRetryDelay)
		equal(t, "failing once they work", s.failing(), false)

		for _, space := range []int64{0, 1 << 20} {
			s.disk.with(func() { s.disk.space["/data"] = space })
			time.Sleep(upkeepInterval)
			equal(t, "failing for want of space", s.failing(), space == 0)
		}
	})
}

// appendBulky appends one put of bulky events.
func (s *simLog) appendBulky(from, to int, settle func(stored int)) {
	batch := flume.NewBatch(to - from)
	for n := from; n < to; n++ {
		batch.Add(padding, numbered(n).Body)
		batch.Add(nil, make([]byte, bulky))
	}
	s.Append(batch, queue.SizeOf(batch.Events), queue.Now(), nil, settle)
}

func TestAHugePutIsStoredInSteps(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.appendBulky(0, 200, func(int) {})
		synctest.Wait()
		equal(t, "syncs", s.count("SyncCount"), 400*bulky/maxStep.Bytes+1)
	})
}

func TestAPutLargerThanTheDiskGetsThrough(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.disk.space["/data"] = 200_000
		s.start()
		s.appendBulky(0, 100, func(int) {})
		got := 0
		for range 100 {
			time.Sleep(time.Second)
			got += len(s.drain())
		}
		equal(t, "events", got, 200)
	})
}

func TestCloseSaysHowMuchOfEachPutIsStored(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.disk.space["/data"] = 200_000
		s.start()
		var order, stored []int
		for i := range 3 {
			s.appendBulky(100*i, 100*i+100, func(events int) { order, stored = append(order, i), append(stored, events) })
			time.Sleep(time.Minute)
		}
		s.stop()
		s.start()
		equal(t, "order", order, span(0, 3))
		equal(t, "stored", stored, []int{len(s.drain()), 0, 0})
		if stored[0] == 0 {
			t.Fatal("nothing was stored")
		}
	})
}

func TestCloseWorksAfterAPanic(t *testing.T) {
	for name, op := range map[string]operation{"writer": opWrite, "reader": opRead, "upkeep": opRemove} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *simLog) {
				crashes := make(chan error, 100)
				s.options.Crash, s.options.MaxFileSize = func(err error) { crashes <- err }, 50_000
				s.start()
				s.putBulky(0, 120)
				s.disk.setFault(func(failing operation, path string) error {
					if failing == op && strings.HasSuffix(path, ".wal") {
						panic("a bug")
					}
					return nil
				})
				s.take(30).Commit()
				var outcomes []error
				for n := 120; n < 122; n++ {
					appendNumbered(s.Log, n, n+1, func(err error) { outcomes = append(outcomes, err) })
					synctest.Wait()
				}
				equal(t, "crashes", len(crashes), 1)
				s.stop()
				s.disk.setFault(nil)
				s.start()
				if op == opWrite {
					equal(t, "outcomes", outcomes, []error{ErrClosed, ErrClosed})
					equal(t, "events", s.drain(), span(30, 120))
				} else {
					equal(t, "outcomes", outcomes, []error{nil, nil})
					equal(t, "events", s.drain(), span(30, 122))
				}
			})
		})
	}
}
