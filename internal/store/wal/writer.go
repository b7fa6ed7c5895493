package wal

import (
	"errors"
	"time"

	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

const (
	minRetryDelay = 10 * time.Millisecond
	maxRetryDelay = time.Second
	// reclaimBytes is the size from which a delivered segment is worth the cost of starting another.
	reclaimBytes = 64 << 10
)

// maxStep bounds what one sync stores. Only puts past the channel's capacity come to more.
var maxStep = queue.Size{Events: 128 << 10, Bytes: 8 << 20}

// writer is the goroutine that stores puts. Those that arrive during one sync share the next.
// Close uses it once that goroutine has ended, in whatever state a panic left it.
type writer struct {
	*Log
	out *appender
	// puts is those in hand, which are older than the waiting ones.
	puts []put
	// shown is the puts that waited for a note, and are yet to be told of it.
	shown []*pending
	// counted is how many events the checkpoint knows the current segment to have.
	counted int
}

func (w *writer) run() {
	var group []put
	for running := true; running; {
		select {
		case <-w.wakeWriter:
		case <-w.reviewSegment:
			w.review()
		case <-w.running.Done():
			running = false
		}
		w.locked(func() { group, w.waiting = w.waiting, group[:0] })
		w.puts = group
		stored := w.storeAll()
		if !stored {
			return
		}
		if cap(group) > maxStep.Events {
			group = nil
		}
	}
}

// storeAll stores the puts in hand. It gives up, and returns false, only at a failure once the log is closing.
func (w *writer) storeAll() bool {
	delay, step, replaced := minRetryDelay, maxStep, false
	for len(w.puts) > 0 {
		closing := w.running.Err() != nil
		err := w.storeStep(step)
		switch {
		case err == nil:
			delay, replaced = minRetryDelay, false
			step = queue.Size{Events: maxStep.Events, Bytes: min(2*step.Bytes, maxStep.Bytes)}
		case !replaced && (errors.Is(err, errDeleted) || isDeleted(err)):
			replaced = true // The disk works, so a new file is tried at once.
		default:
			w.report.failed(w.report.putErrors, "cannot store events; trying again", err)
			w.health.set(writeFault, err)
			if closing {
				return false
			}
			// A disk with little space may still take a small step, and have more once that is delivered.
			step.Bytes = step.Bytes/8 + 1
			if routine.Sleep(w.running, delay) {
				delay = min(2*delay, maxRetryDelay)
			}
		}
	}
	return true
}

// storeStep stores events under one sync, and settles the puts which that completes.
func (w *writer) storeStep(step queue.Size) error {
	var limits Limits
	w.locked(func() { limits = w.limits })
	records, err := w.out.store(w.puts, limits, step)
	w.publish(records)
	if len(records) > 0 {
		w.report.syncs.Add(1)
		w.health.set(writeFault, nil)
	}
	for len(w.puts) > 0 && w.puts[0].done() {
		w.settleFirst()
	}
	w.settleShown()
	if err != nil || w.out.full {
		w.endSegment(err)
	}
	return err
}

// settleFirst lets go of the put first, so that a panic in its callback cannot have it settled twice.
func (w *writer) settleFirst() {
	p := w.puts[0]
	w.puts[0], w.puts = put{}, w.puts[1:]
	p.finish()
}

func (w *writer) settleShown() {
	for len(w.shown) > 0 {
		p := w.shown[0]
		w.shown[0], w.shown = nil, w.shown[1:]
		w.workers.Call(func() { p.settle(p.stored()) })
	}
}

// abandon settles the puts in hand as they are, oldest first.
func (w *writer) abandon() {
	for len(w.puts) > 0 {
		w.workers.Call(w.settleFirst)
	}
}

// publish offers synced records to takers: as they are while the cache has
// room and nothing older is on disk alone, and otherwise through the reader.
func (w *writer) publish(records []record) {
	s := w.out.segment
	w.mu.Lock()
	defer w.mu.Unlock()
	if s != nil && s.file == nil {
		s.file, s.users, w.segments[s.key()] = w.out.file, 1, s
	}
	for _, r := range records {
		p := r.put
		switch {
		case r.size.Events == 0:
			p.noted = true
			w.showAll(w.streams.addNote(p.share.Note, p.size.Events))
		case p.share != nil:
			w.hold(p, r.load(s))
		case len(w.unread) == 0 && w.cache.hasRoom():
			w.cache.push(r.load(s))
			s.next = r.end
		case len(w.unread) == 0 || w.unread[len(w.unread)-1] != s:
			w.unread = append(w.unread, s)
		}
		s.end = r.end
		p.stored += r.size.Events
		w.unsynced = w.unsynced.Minus(r.size)
	}
	w.announce()
}

// load returns the events of the record that follows the end of s, and marks them as in memory.
func (r record) load(s *segment) run {
	p := r.put
	s.loaded.add(interval{s.end.event, r.end.event})
	return run{s, s.end, s.end.event, p.batch.Retain(), p.batch.Events[p.stored:][:r.size.Events], r.size.Bytes, queue.PutTime(p.putAt)}
}

// hold keeps a share's events from takers until it is committed.
func (w *writer) hold(p *put, r run) {
	open := w.streams.open()
	open.runs = append(open.runs, r)
	w.showAll(w.streams.addEvents(open, entry{r.segment.key(), r.interval()}))
	if share := p.share; open.missing == 0 && share.Note.Kind == queue.Prepare {
		open.settle, p.settle = p.settle, func(int) { share.Prepared() }
	}
}

func (w *writer) showAll(settled []*pending) {
	for _, p := range settled {
		w.show(p)
		if p.settle != nil {
			w.shown = append(w.shown, p)
		}
	}
}

// review ends the current segment if it was deleted, or if it is delivered and its space is worth having.
func (w *writer) review() {
	s := w.out.segment
	if s == nil {
		return
	}
	var delivered bool
	w.locked(func() { delivered = s.done.covers(s.events()) })
	if err := w.out.checkName(); errors.Is(err, errDeleted) {
		w.endSegment(err)
	} else if delivered && (w.out.synced.offset >= reclaimBytes || w.health.failing(spaceFault)) {
		w.endSegment(nil)
	} else if w.counted != s.end.event {
		w.counted = s.end.event
		w.record(countEntry(s.key(), w.counted))
	}
}

// endSegment ends the current segment, if there is one. After a failure it looks
// for deleted files while this one is still open, and so can be written again.
func (w *writer) endSegment(failure error) {
	s := w.out.segment
	if s == nil {
		return
	}
	w.publish(nil)
	defer w.release(s)
	w.counted = 0
	w.report.upkeep("cannot seal a segment", w.out.seal(failure != nil))
	w.checkpoint.note(countEntry(s.key(), s.end.event))
	w.locked(func() {
		s.closed = true
		w.summarize(s.number)
		w.noteIfSpent(s)
	})
	if failure != nil {
		w.checkFiles()
	}
}
