package hdfs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/escape"
	"flume-agent/internal/event"
	"flume-agent/internal/routine"
)

// bucketKey is an expansion of the path, and the type of record if the serializer tells types apart.
type bucketKey struct{ expanded, recordType string }

// bucket is one series of files. Between writes only those with an open file are kept.
type bucket struct {
	key  bucketKey
	stem string
	file *file

	// The rest lasts for one Write.
	count int
	// events is the bucket's share of the batch, and places their indexes in it.
	events []event.Event
	places []int32
	// surplus says that the file must be closed at once, to keep within the limits on open files.
	surplus bool
	failed  components.EventErrors
}

// sorter deals a batch out to buckets. Its slices are reused.
type sorter struct {
	buckets map[bucketKey]*bucket
	touched []*bucket
	targets []*bucket
	events  []event.Event
	places  []int32
}

// sort fills s.touched, and returns the events that have no bucket.
func (s *sink) sort(events []event.Event) (failed components.EventErrors) {
	typed, _ := s.format.serializer.(components.Typed)
	s.targets = slices.Grow(s.targets[:0], len(events))[:len(events)]
	var b *bucket
	for i := range events {
		var key bucketKey
		var err error
		key.expanded, err = s.layout.template.Expand(events[i].Headers)
		if err != nil && !errors.Is(err, escape.ErrTimestamp) {
			return components.Verdicts(err, 0, len(events)) // The host's name is unknown, so no event has a bucket yet.
		}
		if typed != nil {
			key.recordType = typed.TypeOf(&events[i])
		}
		if err == nil && (b == nil || b.key != key) {
			b, err = s.touch(key)
		}
		if err != nil {
			failed = append(failed, components.EventError{Index: i, Err: err, Rejected: true})
			continue
		}
		b.count++
		s.targets[i] = b
	}
	s.deal(events)
	return failed
}

func (s *sink) touch(key bucketKey) (*bucket, error) {
	b, ok := s.buckets[key]
	if !ok {
		stem, err := s.layout.stem(key.expanded)
		if err != nil {
			return nil, err
		}
		b = &bucket{key: key, stem: stem}
		s.buckets[key] = b
	}
	if b.count == 0 {
		s.touched = append(s.touched, b)
	}
	return b, nil
}

// deal is a counting sort, so memory follows the batch and not the number of buckets.
func (s *sorter) deal(events []event.Event) {
	if len(s.touched) == 1 && s.touched[0].count == len(events) {
		s.touched[0].events = events
		return
	}
	s.events, s.places = slices.Grow(s.events[:0], len(events)), slices.Grow(s.places[:0], len(events))
	for _, b := range s.touched {
		start := len(s.events)
		s.events, s.places = s.events[:start+b.count], s.places[:start+b.count]
		b.events, b.places = s.events[start:start], s.places[start:start]
	}
	for i, b := range s.targets {
		if b != nil {
			b.events, b.places = append(b.events, events[i]), append(b.places, int32(i))
		}
	}
}

// gather appends the buckets' verdicts to failed, and lets go of the batch.
func (s *sorter) gather(failed components.EventErrors) components.EventErrors {
	for _, b := range s.touched {
		for _, verdict := range b.failed {
			if b.places != nil {
				verdict.Index = int(b.places[verdict.Index])
			}
			failed = append(failed, verdict)
		}
		if *b = (bucket{key: b.key, stem: b.stem, file: b.file}); b.file == nil {
			delete(s.buckets, b.key)
		}
	}
	clear(s.touched)
	clear(s.targets)
	clear(s.events)
	s.touched, s.events = s.touched[:0], s.events[:0]
	return failed
}

// makeRoom fits the buckets within maxOpenFiles and the sink's share of descriptors.
// It returns how many may be written at once.
func (s *sink) makeRoom() (threads int) {
	// Besides the files that stay open, each thread may hold a surplus one, and a folder to sync.
	const perThread = 2
	kept, threads := min(len(s.buckets), s.MaxOpenFiles), min(len(s.touched), s.Threads)
	closing := int(s.closing.Load())
	wanted := kept + perThread*threads
	if granted := s.share.reserve(wanted+closing) - closing; granted < wanted {
		threads = min(threads, max(1, granted/(2*perThread)))
		kept = min(kept, max(1, granted-perThread*threads))
	}
	if kept < min(len(s.buckets), s.MaxOpenFiles) {
		s.log.Warn("is closing files early, for lack of file descriptors; raise the agent's limit (ulimit -n)",
			zap.Int("buckets", len(s.buckets)), zap.Int("openFiles", kept))
	}
	s.keepOnly(kept)
	return threads
}

// keepOnly closes the files written least recently, and then marks as surplus the batch's buckets that still do not fit.
func (s *sink) keepOnly(kept int) {
	excess := len(s.buckets) - kept
	if excess <= 0 {
		return
	}
	idle := slices.DeleteFunc(slices.Collect(maps.Values(s.buckets)), func(b *bucket) bool { return b.count > 0 })
	slices.SortFunc(idle, func(a, b *bucket) int { return a.file.written.Compare(b.file.written) })
	idle = idle[:min(excess, len(idle))]
	for _, b := range idle {
		delete(s.buckets, b.key)
	}
	inParallel(idle, s.Threads, s.env.Crash, s.roll)
	excess -= len(idle)
	// Buckets that have no file yet give way first.
	for _, hasFile := range []bool{false, true} {
		for _, b := range s.touched {
			if excess > 0 && (b.file != nil) == hasFile {
				b.surplus = true
				excess--
			}
		}
	}
}

// shareDescriptors closes files whenever another sink is short of its share, until ctx ends.
func (s *sink) shareDescriptors(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.share.overdrawn:
			s.shrink()
		}
	}
}

func (s *sink) shrink() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.makeRoom()
	s.share.hold(int(s.open.Load()))
}

// rollOnTime closes files as they reach rollInterval or idleTimeout, until ctx ends.
func (s *sink) rollOnTime(ctx context.Context) {
	// Files that fall due close together are closed together.
	const shortestWait = 50 * time.Millisecond
	for {
		expired, next := s.takeExpired(time.Now())
		inParallel(expired, s.Threads, s.env.Crash, func(b *bucket) {
			defer s.closing.Add(-1)
			s.roll(b)
		})
		if !routine.Sleep(ctx, max(time.Until(next), shortestWait)) {
			return
		}
	}
}

// takeExpired removes the buckets whose files are due, and says when any other can be, new ones included.
func (s *sink) takeExpired(now time.Time) (expired []*bucket, next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next = s.dueAt(now, now)
	for key, b := range s.buckets {
		if due := s.dueAt(b.file.opened, b.file.written); !due.After(now) {
			expired = append(expired, b)
			delete(s.buckets, key)
		} else if due.Before(next) {
			next = due
		}
	}
	s.closing.Add(int64(len(expired)))
	return expired, next
}

func (s *settings) dueAt(opened, written time.Time) time.Time {
	byAge, byIdleness := opened.Add(s.RollInterval), written.Add(s.IdleTimeout)
	if s.RollInterval <= 0 || s.IdleTimeout > 0 && byIdleness.Before(byAge) {
		return byIdleness
	}
	return byAge
}
