package wal

import (
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

func TestEventsKeepTheTimeOfTheirFirstPut(t *testing.T) {
	for name, meanwhile := range map[string]func(*simLog){
		"in their file":         func(*simLog) {},
		"deleted while running": func(s *simLog) { s.removeAll("/data/*"); time.Sleep(upkeepInterval) },
		"deleted before Close":  func(s *simLog) { s.removeAll("/data/*") },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *simLog) {
				first := queue.Now()
				time.Sleep(time.Hour) // In another channel, which a reload replaces.
				s.start()
				batch := flume.NewBatch(1)
				batch.Events = append(batch.Events, numbered(0))
				s.Append(batch, queue.SizeOf(batch.Events), first, nil, func(int) {})
				meanwhile(s)
				s.stop()
				s.start()
				synctest.Wait()
				equal(t, "oldest", s.Backlog().Oldest, first)
			})
		})
	}
}
