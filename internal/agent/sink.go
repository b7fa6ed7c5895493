package agent

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
	"flume-agent/internal/metrics"
)

// The headers that a dead letter gains.
const (
	reasonHeader = "flume.deadLetter.reason"
	sinkHeader   = "flume.deadLetter.sink"
)

// sinkUnit is one sink. Its group lets one worker at a time use it.
type sinkUnit struct {
	*sinkPlan
	from, deadLetters *channelUnit
	counters          metrics.Sink
	batching          components.Batching
	// current is the open instance, or nil if the next write has to open one.
	current components.Sink
}

func (s *sinkUnit) openInstance() (err error) {
	s.current, err = s.open(nil)
	return err
}

func (s *sinkUnit) closeInstance() {
	if s.current != nil {
		s.close(s.current)
		s.current = nil
	}
}

// delivery is leased events on their way out.
type delivery struct {
	leases []components.Lease
	// events is those that are neither delivered nor in a dead-letter channel yet.
	events      []event.Event
	deadLetters []*components.Receipt
}

// attempt writes d's events once, and leaves in it those to be sent again.
func (s *sinkUnit) attempt(t *task, d *delivery) {
	s.counters.DrainAttempt.Add(int64(len(d.events)))
	err := s.write(t.abort, d.events)
	failures, partial := errors.AsType[components.EventErrors](err)
	if err != nil && !partial {
		s.failed(err, len(d.events))
		return
	}
	slices.SortFunc(failures, func(a, b components.EventError) int { return a.Index - b.Index })
	failures = slices.CompactFunc(failures, func(a, b components.EventError) bool { return a.Index == b.Index })
	if _, own := s.current.(components.SelfCounting); !own {
		s.counters.DrainSuccess.Add(int64(len(d.events) - len(failures)))
	}
	if len(failures) == 0 {
		s.tap.Pass(d.events)
	}

	failures = s.reject(t.stop, d, failures)
	for i, f := range failures {
		d.events[i] = d.events[f.Index]
	}
	d.events = d.events[:len(failures)]
	if len(failures) > 0 {
		s.failed(failures, len(failures))
	} else if s.metrics.Recover() {
		s.log.Info("is delivering again")
	}
}

func (s *sinkUnit) write(ctx context.Context, events []event.Event) error {
	if s.current == nil {
		if err := s.openInstance(); err != nil {
			return err
		}
	}
	s.waitingSince.Store(time.Now().UnixNano())
	defer s.waitingSince.Store(0)
	err := s.guard(func() error { return s.current.Write(ctx, events) })
	if errors.As(err, new(panicError)) {
		s.closeInstance()
	}
	return err
}

func (s *sinkUnit) failed(err error, events int) {
	s.counters.EventWriteFail.Add(1)
	s.metrics.Fail(err)
	s.log.Warn("could not deliver, and will try again", zap.Int("events", events), zap.Error(err))
}

// reject moves the events that were refused for good to the dead-letter channel, and returns the other failures.
func (s *sinkUnit) reject(ctx context.Context, d *delivery, failures components.EventErrors) components.EventErrors {
	isRejected := func(f components.EventError) bool { return f.Rejected }
	first := slices.IndexFunc(failures, isRejected)
	if first < 0 {
		return failures
	}
	letters := event.NewBatch(len(failures))
	for _, f := range failures {
		if f.Rejected {
			letter := copyInto(letters, d.events[f.Index])
			letters.SetHeader(letter, reasonHeader, s.env.Config.Secrets().Redact(f.Err.Error()))
			letters.SetHeader(letter, sinkHeader, s.Name)
		}
	}
	count := len(letters.Events)
	s.counters.EventRejected.Add(int64(count))
	about := []zap.Field{zap.Int("events", count), zap.String("first", describe(d.events[failures[first].Index])), zap.Error(failures[first].Err)}
	if s.deadLetters == nil {
		letters.Release()
		s.log.Error("an event cannot be delivered and holds up the channel; set "+
			s.env.Config.FullKey("deadLetterChannel")+" to move such events aside", about...)
		return failures
	}
	receipt, err := s.deadLetters.putCopies(ctx, letters)
	if err != nil {
		return failures
	}
	d.deadLetters = append(d.deadLetters, receipt)
	s.counters.EventDeadLetter.Add(int64(count))
	s.metrics.Note(failures[first].Err)
	s.log.Warn("moved rejected events to the dead-letter channel", append(about, zap.String("channel", s.deadLetter))...)
	return slices.DeleteFunc(failures, isRejected)
}

// describe gives enough of an event to recognise it in a log line.
func describe(e event.Event) string {
	const shown = 120
	headers := e.Headers.AppendText(nil)
	return string(headers[:min(len(headers), 4*shown)]) + " " + string(e.Body[:min(len(e.Body), shown)]) +
		" (" + strconv.Itoa(len(e.Body)) + " bytes)"
}
