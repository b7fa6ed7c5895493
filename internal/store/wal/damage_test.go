package wal

import (
	"bytes"
	"slices"
	"strings"
	"syscall"
	"testing"

	"flume-agent/internal/testing/expect"
)

// layout is a segment's bytes, with the offsets of its frames.
type layout struct {
	data   []byte
	frames []int
}

func (l layout) flip(offset int) []byte {
	l.data[offset] ^= 0x10
	return l.data
}

func (l layout) fill(from, to int, b byte) []byte {
	copy(l.data[from:to], bytes.Repeat([]byte{b}, to-from))
	return l.data
}

// twoSegments leaves events 0 to 39 in a sealed segment and 40 to 79 in one whose writer was killed, ten to a record.
func (s *simLog) twoSegments() (older, newest string) {
	for i, end := range []func(){s.stop, s.kill} {
		s.start()
		for n := 40 * i; n < 40*(i+1); n += 10 {
			s.put(n, n+10)
		}
		end()
	}
	paths := s.files("/data/*.wal")
	return paths[0], paths[1]
}

func (s *simLog) edit(path string, change func(layout) []byte) {
	inode := s.disk.names[path]
	l := layout{data: inode.cached}
	for offset := preambleSize; offset < len(l.data); offset += frameSize + int(le.Uint32(l.data[offset+4:])) {
		l.frames = append(l.frames, offset)
	}
	inode.cached = change(l)
}

func TestDamageCostsOnlyTheDamagedRecords(t *testing.T) {
	const older, newest = 0, 1
	for name, c := range map[string]struct {
		segment int
		change  func(layout) []byte
		lost    interval
		// damaged says that it is reported and kept; uncounted, that the number of its events went with it.
		damaged, uncounted bool
	}{
		"a bit of a body":      {older, func(l layout) []byte { return l.flip(l.frames[2] - 1) }, interval{10, 20}, true, false},
		"a bit of a header":    {older, func(l layout) []byte { return l.flip(bytes.Index(l.data, []byte("group"))) }, interval{0, 10}, true, false},
		"a bit of a magic":     {older, func(l layout) []byte { return l.flip(l.frames[1]) }, interval{10, 20}, true, false},
		"a bit of a length":    {older, func(l layout) []byte { return l.flip(l.frames[1] + 7) }, interval{10, 20}, true, false},
		"a bit of a count":     {older, func(l layout) []byte { return l.flip(l.frames[3] + 12) }, interval{30, 40}, true, false},
		"a bit of a version":   {older, func(l layout) []byte { return l.flip(8) }, interval{}, true, false},
		"a bit of a seal":      {older, func(l layout) []byte { return l.flip(l.frames[4] + 9) }, interval{}, false, false},
		"zeros across records": {older, func(l layout) []byte { return l.fill(l.frames[2]-9, l.frames[2]+50, 0) }, interval{10, 30}, true, false},
		"a record cut out":     {older, func(l layout) []byte { return slices.Delete(l.data, l.frames[1], l.frames[2]) }, interval{10, 20}, true, false},
		"bytes put in":         {older, func(l layout) []byte { return slices.Insert(l.data, l.frames[1], []byte(recordMagic+"junk")...) }, interval{}, true, false},
		"a record written twice": {older, func(l layout) []byte {
			return slices.Insert(l.data, l.frames[2], slices.Clone(l.data[l.frames[1]:l.frames[2]])...)
		}, interval{}, true, false},
		"an older file cut short":   {older, func(l layout) []byte { return l.data[:l.frames[3]+40] }, interval{30, 40}, true, true},
		"an older file zeroed":      {older, func(l layout) []byte { return l.fill(0, len(l.data), 0) }, interval{0, 40}, true, true},
		"an older file overwritten": {older, func(l layout) []byte { return l.fill(0, len(l.data), 0xa5) }, interval{0, 40}, true, true},

		"a frame before the tail": {newest, func(l layout) []byte { return l.flip(l.frames[1] + 5) }, interval{50, 60}, true, false},
		"the last body":           {newest, func(l layout) []byte { return l.flip(len(l.data) - 1) }, interval{70, 80}, true, false},
		"the last frame":          {newest, func(l layout) []byte { return l.flip(l.frames[3] + 5) }, interval{70, 80}, true, true},
		"a hole in the last write": {newest, func(l layout) []byte {
			return l.fill(l.frames[3], min(len(l.data), l.frames[3]/sector*sector+sector), 0)
		}, interval{70, 80}, false, true},
		"a hole before a later sync": {newest, func(l layout) []byte { return l.fill(l.frames[1], l.frames[2], 0) }, interval{50, 60}, true, false},
		"a torn frame":               {newest, func(l layout) []byte { return l.data[:l.frames[3]+11] }, interval{70, 80}, false, true},
		"a torn payload":             {newest, func(l layout) []byte { return l.data[:len(l.data)-1] }, interval{70, 80}, false, true},
		"a torn preamble":            {newest, func(l layout) []byte { return l.data[:5] }, interval{40, 80}, false, true},
		"a tail of zeros":            {newest, func(l layout) []byte { return append(l.data, make([]byte, 20_000)...) }, interval{}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *simLog) {
				var paths [2]string
				paths[older], paths[newest] = s.twoSegments()
				path := paths[c.segment]
				s.edit(path, c.change)

				// What is written after the repair must survive the next start too.
				s.start()
				s.put(80, 90)
				s.kill()
				s.start()
				equal(t, "events", s.drain(), slices.Delete(span(0, 90), c.lost.from, c.lost.to))
				equal(t, "events held", s.held.Load(), 0)
				if !c.uncounted {
					equal(t, "EventLostCount", s.count("EventLostCount"), c.lost.len())
				}
				equal(t, "counted", s.count("DamageCount") > 0, c.damaged)
				equal(t, "kept", slices.Equal(s.files("/data/segment*"), []string{path + damagedSuffix}), c.damaged)
				for _, entry := range s.logs.FilterMessageSnippet("damaged").All() {
					equal(t, "the file in the log", entry.ContextMap()["file"].(string), path)
				}
			})
		})
	}
}

func TestEveryByteIsCoveredByAChecksum(t *testing.T) {
	for offset, more := 0, true; more; offset++ {
		simulate(t, func(s *simLog) {
			s.start()
			s.put(0, 2)
			s.put(2, 4)
			s.stop()
			s.edit(s.files("/data/segment*")[0], func(l layout) []byte {
				more = offset+1 < len(l.data)
				return l.flip(offset)
			})
			s.start()
			got := s.drain()
			if s.logs.Len() == 0 || !slices.ContainsFunc([][]int{{0, 1}, {2, 3}, {0, 1, 2, 3}}, func(want []int) bool { return slices.Equal(got, want) }) {
				t.Fatalf("offset %d: got %v and %d log lines", offset, got, s.logs.Len())
			}
		})
	}
}

func TestARecordInsideABodyIsNotTakenForOne(t *testing.T) {
	simulate(t, func(s *simLog) {
		older, newest := s.twoSegments()
		s.edit(older, func(l layout) []byte {
			return slices.Insert(l.data, l.frames[1], s.disk.names[newest].cached...)
		})
		s.start()
		equal(t, "events", s.drain(), span(0, 80))
	})
}

func TestAnUnreadableSegmentIsKept(t *testing.T) {
	simulate(t, func(s *simLog) {
		_, newest := s.twoSegments()
		s.disk.setFault(func(op operation, path string) error {
			if op == opRead && path == newest {
				return syscall.EIO
			}
			return nil
		})
		s.start()
		equal(t, "events", s.drain(), span(0, 40))
		s.stop()

		s.disk.setFault(nil)
		expect.NoError(t, s.disk.Link(newest+damagedSuffix, newest))
		s.start()
		equal(t, "events from the copy", s.drain(), span(40, 80))
	})
}

func TestALostCheckpointCostsOnlyRepeats(t *testing.T) {
	const path = "/checkpoint/" + CheckpointName
	for name, lose := range map[string]func(*simDisk){
		"deleted":     func(d *simDisk) { delete(d.names, path) },
		"emptied":     func(d *simDisk) { d.names[path].cached = nil },
		"overwritten": func(d *simDisk) { d.names[path].cached = bytes.Repeat([]byte{0xff}, 20_000) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *simLog) {
				s.start()
				s.put(0, 10)
				s.take(4).Commit()
				s.stop()
				lose(s.disk)
				s.start()
				equal(t, "events", s.drain(), span(0, 10))
				equal(t, "warnings", s.logs.FilterMessageSnippet("no usable checkpoint").Len(), 1)
			})
		})
	}
}

func TestACheckpointSaysNothingAboutLaterSegments(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		s.put(0, 10)
		s.take(4).Commit()
		s.stop()
		stale := slices.Clone(s.disk.names["/checkpoint/"+CheckpointName].cached)
		expect.NoError(t, s.disk.Remove(s.files("/data/segment*")[0]))
		s.start()
		s.put(10, 20)
		s.stop()
		s.disk.names["/checkpoint/"+CheckpointName].cached = stale
		s.start()
		equal(t, "events", s.drain(), span(10, 20))
	})
}

func TestALaterVersionIsRefused(t *testing.T) {
	simulate(t, func(s *simLog) {
		older, _ := s.twoSegments()
		s.edit(older, func(l layout) []byte { return append(appendPreamble(nil, formatVersion+1), l.data[preambleSize:]...) })
		if err := s.tryStart(); err == nil || !strings.Contains(err.Error(), "format version 3") {
			t.Fatalf("got %v", err)
		}
	})
}
