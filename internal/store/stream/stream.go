// Package stream makes a source's put atomic over its file channels, together with its cursor.
//
// With one channel, a put that is stored whole is committed. With several it takes two
// phases. Each channel stores its share and hides it. When all shares of the put and
// of the earlier ones are stored, each channel stores a commit, and only then shows
// the share to sinks and accepts it. So a put that no channel has committed was
// neither delivered nor acknowledged, and a [Recovery] can take it back.
package stream

import (
	"context"
	"slices"
	"sync"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/room"
)

// Stream orders one source's puts into a set of logs. It is safe for concurrent use.
type Stream struct {
	name queue.Stream
	logs []queue.Log
	// room has the puts that are not committed, which stay in memory.
	room *room.Room

	// appending gives every log the puts in the order of their versions.
	appending sync.Mutex
	version   uint64

	mu sync.Mutex
	// waiting is the puts that are not committed, oldest first.
	waiting []*put
	ended   bool
}

type put struct {
	version  uint64
	logs     []queue.Log
	size     queue.Size
	unstored int
}

var uncommitted = room.Limits{Capacity: queue.Size{Events: 128 << 10, Bytes: 16 << 20}, KeepAlive: 10 * time.Second}

// New returns a stream whose versions follow all that the source has had.
func New(source string, logs []queue.Log) *Stream {
	// The clock stands in for the logs that the source had before, and may have again.
	start := uint64(time.Now().UnixNano())
	for _, log := range logs {
		start = max(start, log.Committed(source).Version)
		for _, note := range log.Unfinished() {
			start = max(start, note.Version)
		}
	}
	return &Stream{name: queue.Stream{Source: source, Start: start}, logs: logs, room: room.New(uncommitted), version: start}
}

// Is reports whether this is the source's stream into exactly these logs.
func (s *Stream) Is(source string, logs []queue.Log) bool {
	return s.name.Source == source && slices.Equal(s.logs, logs)
}

// AwaitRoom waits, as a channel's Reserve does, while too much is waiting for a slow or failing log.
func (s *Stream) AwaitRoom(ctx context.Context, wait queue.Wait) error {
	return s.room.Reserve(ctx, queue.Size{}, wait)
}

// Part is what one of the stream's logs gets of a put. A log may get a required and an optional one.
type Part struct {
	Log  queue.Log
	Size queue.Size
	// Optional says that the put is committed without this part if its disk is slow or failing.
	Optional bool
	// Append gives the log's channel the events, with that share.
	Append func(*queue.Share)
}

// optionalWait is how long an optional part may hold up the others.
const optionalWait = time.Second

// Put stores the parts and the cursor as one. At least one part is not optional.
func (s *Stream) Put(cursor flume.Cursor, parts []Part) {
	s.appending.Lock()
	defer s.appending.Unlock()
	s.version++
	note := queue.Note{Kind: queue.Single, Stream: s.name, Version: s.version, Logs: sumOfIDs(s.logs), Cursor: cursor}
	if len(s.logs) == 1 && len(parts) == 1 {
		parts[0].Append(&queue.Share{Note: note, End: s.end})
		return
	}
	note.Kind = queue.Prepare
	p := &put{version: s.version, unstored: len(parts)}
	for _, part := range parts {
		p.logs, p.size = append(p.logs, part.Log), p.size.Plus(part.Size)
	}
	s.room.Occupy(p.size)
	s.mu.Lock()
	s.waiting = append(s.waiting, p)
	s.mu.Unlock()
	for _, part := range parts {
		share := &queue.Share{Note: note, Prepared: func() { s.prepared(p) }, End: s.end}
		if part.Optional {
			appendOptional(part, share)
		} else {
			part.Append(share)
		}
	}
}

// appendOptional takes the part for prepared if it is late. Its commit still follows it in its log.
func appendOptional(part Part, share *queue.Share) {
	prepared := sync.OnceFunc(share.Prepared)
	share.Prepared = prepared
	part.Append(share)
	time.AfterFunc(optionalWait, func() { new(routine.Group).Call(prepared) })
}

func (s *Stream) prepared(p *put) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.unstored--
	for len(s.waiting) > 0 && s.waiting[0].unstored == 0 && !s.ended {
		oldest := s.waiting[0]
		s.waiting[0], s.waiting = nil, s.waiting[1:]
		s.room.Free(oldest.size)
		for _, log := range oldest.logs {
			log.Settle(queue.Note{Kind: queue.Commit, Stream: s.name, Version: oldest.version}, func() {})
		}
	}
}

// end follows the closing of one of the logs, which also keeps the source from putting into this stream again.
func (s *Stream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return
	}
	s.ended = true
	for _, log := range s.logs {
		log.Settle(queue.Note{Kind: queue.End, Stream: s.name}, func() {})
	}
}

func sumOfIDs(logs []queue.Log) (sum uint64) {
	for _, log := range logs {
		sum += log.ID()
	}
	return sum
}
