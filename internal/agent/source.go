package agent

import (
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/balance"
	"flume-agent/internal/components"
)

var restartBackoff = balance.Backoff{First: 100 * time.Millisecond, Max: 10 * time.Second}

// sourceUnit supervises one source.
type sourceUnit struct {
	*sourcePlan
	channels []*channelUnit
	task     *task
	// current is the open instance, or nil. previous is the last one closed, which current took over from.
	current, previous components.Source
}

func (s *sourceUnit) openInstance() (err error) {
	s.current, err = s.open(func(next components.Source) {
		if successor, ok := next.(components.Successor); ok && s.previous != nil {
			successor.TakeOver(s.previous)
		}
	})
	return err
}

func (s *sourceUnit) closeInstance() {
	if s.current != nil {
		s.close(s.current)
		s.current, s.previous = nil, s.current
	}
}

func (s *sourceUnit) start() {
	s.task = newTask()
	s.finished.Store(false)
	out := &processor{
		station: s.station, router: newRouter(s.selector, s.channels),
		interceptors: s.interceptors, counters: s.metrics.Source(), abort: s.task.abort,
	}
	s.task.goroutines.Go(func() { s.supervise(out) })
}

// supervise runs the source, and replaces it whenever it fails. After a stop
// the instance stays open, to save its position once the channels have drained.
func (s *sourceUnit) supervise(out *processor) {
	stop := s.task.stop
	for failures := 1; ; failures++ {
		began := time.Now()
		err := s.run(out)
		if err == nil {
			s.finished.Store(true)
			return
		}
		out.counters.GenericProcessingFail.Add(1)
		s.metrics.Fail(err)
		if stop.Err() != nil {
			s.log.Error("failed while stopping", zap.Error(err))
			return
		}
		if time.Since(began) > restartBackoff.Max {
			failures = 1
		}
		wait := restartBackoff.After(failures)
		s.log.Error("failed, and will be restarted", zap.Error(err), zap.Duration("in", wait))
		s.closeInstance()
		if !sleep(stop, wait) {
			return
		}
	}
}

func (s *sourceUnit) run(out *processor) error {
	if s.current == nil {
		if err := s.openInstance(); err != nil {
			return err
		}
	}
	s.metrics.Recover()
	return s.guard(func() error { return components.RunSource(s.task.stop, s.current, out) })
}
