package wal

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/stream"
	"flume-agent/internal/testing/expect"
)

// flow is a replayable source that deals its events out to logs at random, and a sink with a journal on each.
type flow struct {
	logs []*simLog
	dice *rand.Rand
	// without names a mechanism that the flow leaves out.
	without string
	stream  *stream.Stream
	next    int

	journals  []flume.Ranges
	delivered []map[int]int
}

const sourceName = "r1"

func newFlow(t *testing.T, seed uint64, logs int) *flow {
	f := &flow{dice: rand.New(rand.NewPCG(seed, 4)), journals: make([]flume.Ranges, logs)}
	for i := range logs {
		s := newSimLog(t, seed+uint64(i)<<32)
		s.options.MaxFileSize = []int64{100, 600, 5000, 1 << 20}[f.dice.IntN(4)]
		f.logs, f.delivered = append(f.logs, s), append(f.delivered, map[int]int{})
	}
	return f
}

func (f *flow) open() (logs []queue.Log) {
	for _, s := range f.logs {
		if s.tryStart() != nil {
			return nil
		}
		logs = append(logs, s.Log)
	}
	return logs
}

// start does as the agent does, and reports whether the logs opened.
func (f *flow) start() bool {
	logs := f.open()
	if logs == nil {
		return false
	}
	recovery := stream.Recover(logs, logs)
	f.next = 0
	for i, log := range logs {
		if f.without != "journal" {
			log.Commit(f.journals[i])
		}
		for _, note := range log.Cursors(sourceName) {
			if n, _ := strconv.Atoi(note.Cursor.Value); f.without != "cursors" {
				f.next = max(f.next, n)
			}
		}
	}
	if f.without != "voiding" {
		recovery.Void(sourceName, logs)
	}
	recovery.Finish()
	f.stream = stream.New(sourceName, logs)
	return true
}

// send gives each event to one log, and not to the same one when it is read again.
func (f *flow) send(events int) {
	batches := map[int]*flume.Batch{}
	for range events {
		i := f.dice.IntN(len(f.logs))
		if batches[i] == nil {
			batches[i] = flume.NewBatch(events)
		}
		batches[i].Events = append(batches[i].Events, numbered(f.next))
		f.next++
	}
	var parts []stream.Part
	for i, batch := range batches {
		s := f.logs[i]
		s.held.Add(int64(len(batch.Events)))
		parts = append(parts, stream.Part{Log: s.Log, Append: func(share *queue.Share) {
			s.Append(batch, queue.SizeOf(batch.Events), queue.Now(), share, func(int) {})
		}})
	}
	f.stream.Put(flume.Cursor{Key: "input", Value: strconv.Itoa(f.next)}, parts)
}

func (f *flow) deliver(i int, lease *Lease) {
	f.journals[i] = lease.AppendRanges(f.journals[i])
	for _, n := range numbersOf(lease) {
		f.delivered[i][n]++
	}
	lease.Commit()
}

// runUntilCrash stops every disk at one random operation, which may be in the recovery from the last crash.
func (f *flow) runUntilCrash(crash func(*simDisk)) {
	var mu sync.Mutex
	left := f.dice.IntN(250)
	spend := func(operations int) (stopped bool) {
		mu.Lock()
		defer mu.Unlock()
		left -= operations
		return left < 0
	}
	for _, s := range f.logs {
		s.disk.setFault(func(op operation, _ string) error {
			// A process that is killed makes nothing of a failed read.
			if op != opRead && spend(1) {
				return errStopped
			}
			return nil
		})
	}
	for started := f.start(); started && !spend(0); {
		switch action, i := f.dice.IntN(10), f.dice.IntN(len(f.logs)); {
		case action < 6:
			f.send(1 + f.dice.IntN(30))
		case action < 9:
			if lease := f.logs[i].take(1 + f.dice.IntN(20)); lease != nil && !spend(0) {
				f.deliver(i, lease)
			}
		default:
			time.Sleep(time.Duration(f.dice.IntN(800)) * time.Millisecond)
		}
	}
	for _, s := range f.logs {
		s.stop()
	}
	for _, s := range f.logs {
		s.disk.setFault(nil)
		s.disk.with(func() { crash(s.disk) })
	}
}

// finish delivers the rest, and counts what went wrong.
func (f *flow) finish() (lost, repeated int) {
	f.start()
	read := f.next
	for _, delivered := range f.delivered {
		for n := range delivered {
			read = max(read, n+1)
		}
	}
	f.send(read - f.next + 1)
	for i, s := range f.logs {
		for lease := s.take(1000); lease != nil; lease = s.take(1000) {
			f.deliver(i, lease)
		}
		equal(s.t, "events held", s.held.Load(), 0)
	}
	for n := range f.next {
		times := 0
		for _, delivered := range f.delivered {
			times += delivered[n]
		}
		lost, repeated = lost+max(1-times, 0), repeated+max(times-1, 0)
	}
	return lost, repeated
}

func (f *flow) stop() {
	for _, s := range f.logs {
		s.stop()
	}
}

func crashFlow(t *testing.T, seed uint64, without string, crash func(*simDisk)) (lost, repeated int) {
	synctest.Test(t, func(t *testing.T) {
		f := newFlow(t, seed, 1+int(seed%3))
		defer f.stop()
		f.without = without
		f.start() // A log's first start gives it the identity that is the proof for voiding.
		f.stop()
		for range 10 {
			f.runUntilCrash(crash)
		}
		lost, repeated = f.finish()
	})
	return lost, repeated
}

func killOnly(*simDisk) {}

// loseSectors cuts the power to a disk whose sectors have their real size, and are stored in any order.
func loseSectors(d *simDisk) {
	for _, path := range slices.Sorted(maps.Keys(d.names)) {
		inode := d.names[path]
		lost := map[int]bool{}
		for at := 0; at < len(inode.cached); at += sector {
			lost[at/sector] = d.dice.IntN(2) == 0
		}
		maps.DeleteFunc(inode.dirty, func(small int, _ bool) bool { return lost[small*sectorSize/sector] })
		inode.persist([]int{len(inode.cached), len(inode.stored)}[d.dice.IntN(4)/3], func() bool { return true })
		inode.cached = slices.Clone(inode.stored)
	}
	d.losePower()
}

func TestCrashesNeitherLoseNorRepeat(t *testing.T) {
	for name, crash := range map[string]func(*simDisk){"Kill": killOnly, "PowerCut": loseSectors} {
		t.Run(name, func(t *testing.T) {
			for seed := range *crashSeeds / 3 {
				if lost, repeated := crashFlow(t, seed, "", crash); lost+repeated > 0 {
					t.Fatalf("seed %d: %d events were lost, and %d repeated", seed, lost, repeated)
				}
			}
		})
	}
}

func TestSectorsThatTearLoseNothing(t *testing.T) {
	for seed := range *crashSeeds / 3 {
		if lost, _ := crashFlow(t, seed, "", (*simDisk).losePower); lost > 0 {
			t.Fatalf("seed %d: %d events were lost", seed, lost)
		}
	}
}

// The tests above are worth something only if they notice a missing mechanism.
func TestCrashesRepeatWithoutEachMechanism(t *testing.T) {
	for _, without := range []string{"cursors", "voiding", "journal"} {
		t.Run(without, func(t *testing.T) {
			for seed := range uint64(30) {
				if _, repeated := crashFlow(t, seed, without, killOnly); repeated > 0 {
					return
				}
			}
			t.Fatal("nothing was repeated")
		})
	}
}

func (s *simLog) part(from, to int) stream.Part {
	return stream.Part{Log: s.Log, Append: func(share *queue.Share) { appendShare(s.Log, from, to, share, func(error) {}) }}
}

// stuckFlow has events 0 to 4 committed in two logs, and 5 to 9 stored in only the first, whose disk works.
func stuckFlow(t *testing.T, optional bool) *flow {
	f := newFlow(t, 1, 2)
	f.logs[1].options.MaxFileSize = maxSegmentBytes
	f.start()
	for from := 0; from < 10; from += 5 {
		second := f.logs[1].part(from, from+5)
		second.Optional = optional
		f.stream.Put(flume.Cursor{Key: "input", Value: strconv.Itoa(from + 5)}, []stream.Part{f.logs[0].part(from, from+5), second})
		synctest.Wait()
		f.logs[1].disk.setFault(func(operation, string) error { return errStopped })
	}
	return f
}

func TestAPutThatWaitsForAnotherLogHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := stuckFlow(t, false)
		defer f.stop()
		f.logs[0].put(10, 12)
		equal(t, "events", f.logs[0].drain(), []int{0, 1, 2, 3, 4, 10, 11})
		f.logs[1].disk.setFault(nil)
		time.Sleep(maxRetryDelay)
		equal(t, "events once both have them", f.logs[0].drain(), span(5, 10))
	})
}

func TestAnOptionalLogThatFailsHoldsUpAPutOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := stuckFlow(t, true)
		defer f.stop()
		equal(t, "events at first", f.logs[0].drain(), span(0, 5))
		time.Sleep(time.Second)
		equal(t, "events after the wait", f.logs[0].drain(), span(5, 10))
		f.logs[1].disk.setFault(nil)
		time.Sleep(maxRetryDelay)
		equal(t, "the optional copies", f.logs[1].drain(), span(0, 10))
	})
}

func TestVoidingNeedsProof(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*flow)
		want      []int
		next      int
	}{
		"both logs are as they were":   {func(*flow) {}, span(0, 5), 5},
		"the source cannot read again": {func(f *flow) { f.without = "voiding" }, span(0, 10), 5},
		"the other log is emptied":     {func(f *flow) { f.logs[1].removeAll("/data/*") }, span(0, 10), 5},
		"the other log is left out":    {func(f *flow) { f.logs = f.logs[:1] }, span(0, 10), 5},
		"the cursors are deleted":      {func(f *flow) { f.logs[0].removeAll("/data/" + summaryName) }, span(0, 10), 5},
		"the other log is damaged": {func(f *flow) {
			paths := f.logs[1].files("/data/segment*")
			f.logs[1].edit(paths[len(paths)-1], func(l layout) []byte { return l.flip(l.frames[0] + frameSize + 2) })
		}, span(0, 10), 5},
		"the cursors are damaged": {func(f *flow) {
			f.logs[0].disk.names["/data/"+summaryName].cached[14] ^= 1
		}, span(0, 10), 5},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := stuckFlow(t, false)
				defer f.stop()
				f.logs[0].kill()
				f.logs[1].kill()
				c.meanwhile(f)
				f.start()
				equal(t, "events", f.logs[0].drain(), c.want)
				equal(t, "the source goes on from", f.next, c.next)
				equal(t, "repeats dropped", f.logs[0].count("EventRepeatDropCount"), 10-len(c.want))
			})
		})
	}
}

func cursorsOf(s *simLog) (texts []string) {
	notes := s.Cursors(sourceName)
	slices.SortFunc(notes, func(a, b queue.Note) int { return cmp.Compare(a.Version, b.Version) })
	for _, note := range notes {
		texts = append(texts, note.Cursor.Key+"="+note.Cursor.Value)
	}
	return texts
}

func putCursors(s *simLog, keys ...string) {
	into := stream.New(sourceName, []queue.Log{s.Log})
	for n, key := range keys {
		into.Put(flume.Cursor{Key: key, Value: fmt.Sprint(n)}, []stream.Part{s.part(n, n+1)})
	}
	synctest.Wait()
}

func TestCursorsOutliveTheirSegmentsUntilForgotten(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.options.MaxFileSize = 1
		s.start()
		putCursors(s, "a", "b", "a", "c")
		s.Forget(slices.DeleteFunc(s.Cursors(sourceName), func(n queue.Note) bool { return n.Cursor.Key != "c" }))
		s.drain()
		s.stop()
		equal(t, "segments", s.files("/data/segment*"), nil)
		s.start()
		equal(t, "cursors", cursorsOf(s), []string{"b=1", "a=2"})
		s.KeepOnly([]string{"r2"})
		equal(t, "cursors of a source that is gone", cursorsOf(s), nil)
	})
}

func TestLostEventsTakeTheCursorsWithThem(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		putCursors(s, "a")
		s.stop()
		s.removeAll("/data/segment*")
		s.start()
		equal(t, "cursors", cursorsOf(s), nil)
	})
}

func TestAFullDiskGivesUpTheCursorsForSpace(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		putCursors(s, "a")
		s.disk.with(func() { s.disk.space["/data"] = 0 })
		s.drain()
		time.Sleep(2 * upkeepInterval)
		equal(t, "files", s.files("/data/*"), nil)
		s.disk.with(func() { clear(s.disk.space) })
		time.Sleep(upkeepInterval)
		s.kill()
		s.start()
		equal(t, "cursors once there is space", cursorsOf(s), []string{"a=0"})
	})
}

func TestAStartOnAFullDiskKeepsTheCursors(t *testing.T) {
	simulate(t, func(s *simLog) {
		s.start()
		putCursors(s, "a")
		s.kill()
		s.disk.with(func() { s.disk.space["/data"] = 0 })
		s.start()
		equal(t, "cursors", cursorsOf(s), []string{"a=0"})
	})
}

// slowReads is a disk on which each read takes 2 ms.
type slowReads struct{ *simDisk }

type slowFile struct{ file }

func (d slowReads) Open(path string, flag int) (file, error) {
	f, err := d.simDisk.Open(path, flag)
	return slowFile{f}, err
}

func (f slowFile) ReadAt(p []byte, offset int64) (int, error) {
	time.Sleep(2 * time.Millisecond)
	return f.file.ReadAt(p, offset)
}

func TestPutsThatNeverPauseDoNotStarveTheReader(t *testing.T) {
	simulate(t, func(s *simLog) {
		var err error
		s.Log, _, err = open(slowReads{s.disk}, s.options)
		expect.NoError(t, err)
		s.putBulky(0, 150)
		into, taken := stream.New(sourceName, []queue.Log{s.Log}), 0
		for n := 150; n < 1150; n++ {
			into.Put(flume.Cursor{Key: "input"}, []stream.Part{s.part(n, n+1)})
			time.Sleep(time.Millisecond)
			if lease := s.take(1000); lease != nil {
				taken += lease.Size().Events
				lease.Commit()
			}
		}
		if taken < 1000 {
			t.Errorf("only %d of 1150 events were taken", taken)
		}
	})
}
