package traversal

import (
	"time"

	"flume-agent/internal/routine"
)

// Pacing is the keys that say when batches run, and how large they are.
type Pacing struct {
	BatchSize    int           `key:"batchSize" default:"500" min:"1" max:"1000000" help:"The most documents in one batch."`
	Load         int           `key:"load" default:"0" help:"The most documents a minute, spread evenly; 0 is no limit."`
	Schedule     Schedule      `key:"schedule" help:"The local hours in which batches start, such as 22-6:12-13. The end of a range is excluded. Unset or 0-0 is always."`
	PollDelay    time.Duration `key:"pollDelay" default:"300000" unit:"ms" help:"The wait after a batch that found nothing new."`
	ErrorDelay   time.Duration `key:"errorDelay" default:"900000" unit:"ms" help:"The longest wait after a failed batch. The wait starts at a second and doubles."`
	BatchTimeout time.Duration `key:"batchTimeout" default:"300000" unit:"ms" min:"1" help:"When a connector should end a batch with what it has. At twice this the batch is cancelled and the connector replaced."`
}

// batchBytes ends a batch of large documents early.
const batchBytes = 4 << 20

// loadManager sizes the next batch and says when it is due.
type loadManager struct {
	Pacing
	due      time.Time
	failures int
}

// hint asks for a second's worth of the load, so that the repository feels no bursts.
func (l *loadManager) hint(now time.Time) Hint {
	documents := l.BatchSize
	if l.Load > 0 {
		documents = min(documents, max(l.Load/60, 1))
	}
	return Hint{Documents: documents, Bytes: batchBytes, Deadline: now.Add(l.BatchTimeout)}
}

// wait returns how long to sleep before asking again, or 0 if a batch may start.
func (l *loadManager) wait(now time.Time) time.Duration {
	switch {
	case now.Before(l.due):
		return l.due.Sub(now)
	case !l.Schedule.allows(now):
		// Looking each minute holds through summer time and changes of the clock.
		return now.Truncate(time.Minute).Add(time.Minute).Sub(now)
	default:
		return 0
	}
}

func (l *loadManager) succeeded(began time.Time, batch *Batch) {
	l.failures, l.due = 0, began
	switch documents := len(batch.Documents); {
	case documents == 0 && !batch.More:
		l.due = time.Now().Add(max(l.PollDelay, time.Millisecond))
	case l.Load > 0:
		l.due = began.Add(time.Duration(documents) * time.Minute / time.Duration(l.Load))
	}
}

func (l *loadManager) failed() (delay time.Duration) {
	l.failures++
	delay = max(routine.Backoff{First: time.Second, Max: l.ErrorDelay}.After(l.failures), time.Millisecond)
	l.due = time.Now().Add(delay)
	return delay
}
