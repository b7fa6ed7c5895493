package taildir

import (
	"encoding/binary"
	"slices"
	"strconv"

	"flume-agent/flume"
)

// A cursor says how far a content has been put, and the content's record says where that content is.
// A put waits until its record is on disk. So after a crash the records and cursors are what a
// stop would have saved, and whatever has happened to the files since is found out as after a stop.

// cursor is the state of a content after a put.
type cursor struct {
	content contentID
	// generation is that of the last save before the put.
	generation, puts, modified int64
	head, end                  mark
	after                      point
}

const cursorVersion = 1

func (c cursor) encode() flume.Cursor {
	value := append(make([]byte, 0, 96), cursorVersion)
	for _, n := range []int64{c.generation, c.puts, c.modified} {
		value = binary.AppendVarint(value, n)
	}
	for _, m := range []mark{c.head, c.after.mark, c.end} {
		for _, n := range []int64{m.Offset, int64(m.Length), int64(m.Sum)} {
			value = binary.AppendVarint(value, n)
		}
	}
	for i, s := range c.after.Waiting {
		if s.Set {
			for _, n := range []int64{int64(i), s.Offset, int64(s.Skip)} {
				value = binary.AppendVarint(value, n)
			}
		}
	}
	return flume.Cursor{Key: strconv.FormatUint(uint64(c.content), 16), Value: string(value)}
}

func decodeCursor(stored flume.Cursor) (c cursor, ok bool) {
	id, err := strconv.ParseUint(stored.Key, 16, 64)
	if err != nil || id == 0 || stored.Value == "" {
		return c, false
	}
	rest := []byte(stored.Value[1:])
	next := func() int64 {
		n, size := binary.Varint(rest)
		rest = rest[max(size, 0):]
		return n
	}
	nextMark := func() mark { return mark{next(), int(next()), uint32(next())} }
	c = cursor{content: contentID(id), generation: next(), puts: next(), modified: next(), head: nextMark(), after: point{mark: nextMark()}, end: nextMark()}
	for range streamCount {
		if len(rest) > 0 {
			stream := uint64(next()) % uint64(streamCount)
			c.after.Waiting[stream] = spot{true, next(), int(next())}
		}
	}
	return c, c.encode() == stored && allValid(c.head, c.end) && c.after.valid()
}

// place is what a content's record must say before a cursor can extend it.
type place struct {
	content contentID
	id      fileID
	names   names
	gzip    *gzipInfo
	// head lets a start follow the content into a copy, even if a crash left its first put unfinished.
	head      mark
	inherited *inheritance
}

func (s state) place() place { return place{s.contentID, s.id, s.names, s.gzip, s.head, s.inherited} }

// cursorFor returns d's cursor, once the content is on record. That takes a write only for a file that is new or has moved.
// If the write fails the put goes ahead, and a crash repeats it.
func (t *tailer) cursorFor(d delivery) flume.Cursor {
	f := d.file
	t.mu.Lock()
	c := cursor{f.contentID, 0, f.puts + 1, f.modified, f.head, f.end, d.after}
	now := f.proven().place()
	t.mu.Unlock()
	if f.recorded != now {
		t.putOnRecord(now)
		f.recorded = now
	}
	c.generation = t.keeper.generation.Load()
	return c.encode()
}

func (t *tailer) putOnRecord(p place) {
	k := &t.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	if r := k.records[p.content]; r == nil || r.state().place() != p {
		t.report(t.store(false))
	}
}

// extend moves the records on to the cursors. It refuses if the records are those of an earlier save, which someone has restored.
func (s *savedState) extend(stored []flume.Cursor) bool {
	cursors := make(map[contentID]cursor, len(stored))
	for _, each := range stored {
		if c, ok := decodeCursor(each); ok {
			cursors[c.content] = c
		}
	}
	if slices.ContainsFunc(s.records, func(r record) bool { return cursors[r.Content].generation > s.generation }) {
		return false
	}
	for i := range s.records {
		if c, ok := cursors[s.records[i].Content]; ok && c.extends(&s.records[i]) {
			c.applyTo(&s.records[i])
		}
	}
	return true
}

// extends reports whether c's put came after r was taken, or was not yet safe then.
func (c cursor) extends(r *record) bool {
	return c.puts > r.Puts || c.after.isPast(r.Safe) && r.Safe != r.Read
}

func (c cursor) applyTo(r *record) {
	if c.puts > r.Puts {
		r.Puts, r.Modified, r.Head, r.Read, r.End, r.Rewrites = c.puts, c.modified, c.head, c.after, c.end, nil
	}
	r.Safe = c.after
	if r.Safe.Offset > r.Read.Offset {
		r.Safe = r.Read // The content went on in a copy that lacks its last lines.
	}
	r.Pos = max(0, r.Safe.earliest())
}

// covers reports whether the records make a cursor needless.
func (k *keeper) covers(stored flume.Cursor) bool {
	c, ok := decodeCursor(stored)
	r := k.records[c.content]
	return !ok || r == nil || !c.extends(r)
}

// voidUnfinished has the channels drop the puts that a crash left in part, if all their lines will be read again.
func (t *tailer) voidUnfinished() {
	unfinished := t.env.Cursors.Unfinished()
	for _, stored := range unfinished {
		if c, ok := decodeCursor(stored); !ok || !t.willReadAgain(c) {
			return
		}
	}
	if len(unfinished) > 0 {
		t.env.Cursors.Void()
	}
}

func (t *tailer) willReadAgain(c cursor) bool {
	// A look may show that the content has moved on, and a rotation that is under way may move it again.
	const looks = 5
	for range looks {
		f := t.holderOf(c.content)
		ok := f != nil && t.peek(f) && f.unchecked == nil && c.after.isPast(f.safe) && t.contains(f, c.after.mark)
		if t.reconcile(); ok {
			return true
		}
	}
	return false
}

func (t *tailer) holderOf(content contentID) *file {
	for _, f := range t.files {
		if f.contentID == content {
			return f
		}
	}
	return nil
}
