package plugin

import (
	"context"
	"slices"
	"sync"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/routine"
)

const (
	// sinkBatch is how many events the JVM is given in one message. The plugin's own transactions may be smaller or larger.
	sinkBatch = 1000
	// reportInterval is how soon what a slow sink has committed leaves the channel.
	reportInterval = 100 * time.Millisecond
	// firstWriteTicks bounds a first Write, whose context does not say when the sink is to stop, as those of later ones do.
	firstWriteTicks = 10
	// starvedInterval is how often the channel is looked at for a transaction that waits for more events.
	starvedInterval = 20 * time.Millisecond
)

// sink hands events to the plugin's channel, each with a number, and turns the plugin's commits into verdicts.
type sink struct {
	*supervisor
	batching flume.Batching
	message  *jvm.Message
	// holder is the session that has the pending events.
	holder *jvm.Session
	next   int64
	// changed wakes a Write. It is not sent while events are open, since there may be a commit for each.
	changed routine.Signal

	mu sync.Mutex
	// numbers is in order, and has one for each event of the Write that is under way or has left events pending.
	numbers   []int64
	committed []bool
	open      int
	watermark jvm.Watermark
	starved   bool
	// returned is why the JVM has given up the open events, or nil.
	returned error
}

func newSink(p plugin, env *flume.Env) flume.Sink {
	s := &sink{supervisor: newSupervisor(p, env), message: jvm.NewMessage(), changed: routine.NewSignal()}
	s.receive = s.handle
	// Each Write costs a round trip, but a slow plugin must not hold a backlog that other sinks could deliver.
	s.batching = flume.Batching{Size: sinkBatch, Coalesce: !env.SharesChannel}
	return s
}

func (s *sink) Batching() flume.Batching { return s.batching }

func (s *sink) Write(ctx context.Context, events []flume.Event) error {
	pending := len(s.numbers)
	if pending == 0 {
		if err := s.findHolder(ctx); err != nil {
			return err
		}
	}
	if err := s.hand(events[pending:], pending == 0); err != nil {
		return s.verdicts(err)
	}
	return s.verdicts(s.await(ctx, pending == 0, len(events) > pending))
}

func (s *sink) findHolder(ctx context.Context) error {
	session, err := s.sessionSoon(ctx)
	if err == nil && session != s.holder {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.holder, s.watermark = session, session.NewWatermark()
	}
	return err
}

// hand sends further events. Even with none, it answers a plugin that has asked for more.
func (s *sink) hand(events []flume.Event, fresh bool) error {
	first := s.next
	s.mu.Lock()
	for range events {
		s.numbers, s.committed = append(s.numbers, s.next), append(s.committed, false)
		s.next++
	}
	s.open, s.starved = s.open+len(events), false
	if fresh {
		s.returned = nil
	}
	s.mu.Unlock()
	// The plugin begins on one message while the next is encoded.
	for {
		n := min(len(events), sinkBatch)
		s.message.Reset().Flag(fresh).Int(s.watermark.Slot).Long(first).Events(events[:n])
		if err := s.holder.Send(jvm.Events, s.message); err != nil || n == len(events) {
			return err
		}
		events, first, fresh = events[n:], first+int64(n), false
	}
}

// await returns when there is something to tell the agent, with the verdict on the events that are not committed.
func (s *sink) await(ctx context.Context, fresh, handedEvents bool) error {
	report := time.NewTicker(reportInterval)
	defer report.Stop()
	stopping, ticks := ctx.Done(), 0
	for {
		s.mu.Lock()
		s.commit(0, s.watermark.Load())
		open, progress, starved, returned := s.open, s.open < len(s.numbers), s.starved, s.returned
		s.mu.Unlock()
		switch {
		case returned != nil:
			return returned
		case open == 0, starved && handedEvents, ticks > 0 && (progress || ctx.Err() != nil), fresh && ticks >= firstWriteTicks:
			return flume.ErrPending
		case starved:
			time.Sleep(starvedInterval)
			return flume.ErrPending
		}
		select {
		case <-s.changed:
		case <-report.C:
			ticks++
		case <-s.holder.Ended().Done():
			return s.threw(context.Cause(s.holder.Ended()))
		case <-stopping:
			stopping = nil
			if err := s.holder.Send(jvm.Recall, jvm.NewMessage()); err != nil {
				return err
			}
		}
	}
}

// verdicts gives fate to each event that is not committed, and forgets all but the pending ones.
func (s *sink) verdicts(fate error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commit(0, s.watermark.Load())
	verdicts := make(flume.EventErrors, 0, s.open)
	kept := s.numbers[:0]
	for i, number := range s.numbers {
		if !s.committed[i] {
			verdicts = append(verdicts, flume.EventError{Index: i, Err: fate})
			kept = append(kept, number)
		}
	}
	if fate != flume.ErrPending { //nolint:errorlint // await does not wrap it.
		kept = kept[:0]
	}
	s.numbers, s.committed, s.open = kept, s.committed[:len(kept)], len(kept)
	clear(s.committed)
	return verdicts.OrNil()
}

func (s *sink) handle(_ *jvm.Session, f *jvm.Frame) {
	defer f.Memory.Release()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case f.Op == jvm.Committed:
		for f.Len() > 0 {
			s.commit(f.Long(), f.Long())
		}
		s.commit(0, s.watermark.Load())
		if s.open > 0 {
			return
		}
	case f.Op == jvm.Starved:
		s.starved = true
	case f.Op == jvm.Returned && f.Len() == 0:
		s.returned = context.Canceled
	case f.Op == jvm.Returned:
		s.returned = s.threw(f.Exception())
	default:
		s.Metrics.Note(s.threw(f.Exception()))
	}
	s.changed.Send()
}

func (s *sink) commit(first, end int64) {
	i, _ := slices.BinarySearch(s.numbers, first)
	for ; i < len(s.numbers) && s.numbers[i] < end; i++ {
		if !s.committed[i] {
			s.committed[i] = true
			s.open--
		}
	}
}
