package rolling

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
	"flume-agent/internal/testing/smalldisk"
)

const all = 1 << 20

// oneThread keeps the site still while a moment is taken.
func oneThread(c *Config) { c.Limits.Threads = 1 }

func rollingAt(events int64) func(*Config) { return func(c *Config) { c.Limits.Events = events } }

// drain starts a writer, lets it recover, and has it deliver what is queued.
func (at site) drain(changes ...func(*Config)) *rig {
	w := at.open(append(changes, oneThread)...)
	synctest.Wait()
	w.take(all)
	w.close()
	return w
}

// inBubble is bothWays for a test that calls drain.
func inBubble(t *testing.T, test func(t *testing.T, way func(*Config))) {
	bothWays(t, func(t *testing.T, way func(*Config)) { synctest.Test(t, func(t *testing.T) { test(t, way) }) })
}

// busyRun has several buckets, rolls within a batch, rejected and identical events, and writes that fail.
func busyRun(t *testing.T, way func(*Config)) (site, []moment) {
	at := newQueuedSite(t, "a:same", "b:one", "a:same", "a:bad", "a:same", "b:two", "a:same", "b:three", "b:four", "c:five")
	return at, at.moments(func(at site) {
		w := at.open(way, oneThread, rollingAt(3))
		w.take(6)
		for _, call := range []string{"write", "sync"} {
			w.system.fail(call, "reclaim")
			w.take(3)
			synctest.Wait()
		}
		w.system.fail()
		w.take(all)
		w.close()
	})
}

func TestKillAtAnyMomentRepeatsNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, way func(*Config)) {
		at, moments := busyRun(t, way)
		for _, m := range moments {
			at.restore(m)
			at.drain(way)
			at.expectEachOnce()
			// A power cut can also undo commits.
			at.restore(m)
			at.queue.done = maps.Clone(m.safe)
			at.drain(way)
			at.expectEachOnce()
		}
	})
}

func shortRun(t *testing.T, way func(*Config)) (site, []moment) {
	at := newQueuedSite(t, "f:first", "f:second", "f:third")
	return at, at.moments(func(at site) {
		w := at.open(way, oneThread)
		w.take(1)
		w.take(2)
		w.crash()
	})
}

func TestKillDuringRecoveryRepeatsNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, way func(*Config)) {
		at, moments := shortRun(t, way)
		for _, first := range moments {
			at.restore(first)
			for _, second := range at.moments(func(at site) { at.drain(way) }) {
				at.restore(second)
				at.drain(way)
				at.expectEachOnce()
			}
		}
	})
}

func TestFileIsCutLongAfterItsEventsWereDeliveredAgain(t *testing.T) {
	inBubble(t, func(t *testing.T, way func(*Config)) {
		at, moments := shortRun(t, way)
		for _, m := range moments {
			at.restore(m)
			outage := at
			outage.broken = []string{"reclaim"}
			w := outage.open(way)
			w.take(all)
			w.crash()
			at.drain(way)
			at.expectEachOnce()
		}
	})
}

func TestAnySinkOfTheChannelRecoversForOneThatIsGone(t *testing.T) {
	inBubble(t, func(t *testing.T, way func(*Config)) {
		at, moments := shortRun(t, way)
		renamed := at
		renamed.journal += "-renamed"
		for _, m := range moments {
			for _, successor := range []func(*Config){withoutJournal, oneThread} {
				at.restore(m)
				renamed.drain(successor)
				at.expectEachOnce()
			}
		}
	})
}

func TestFilesOfAnotherLoginAreSettledAndLeftToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		remote := func(c *Config) {
			series := c.Names.Series
			c.Journal.Login = "hdfs alice"
			c.Names.Series = func(bucket string) (func() Name, error) {
				next, err := series(bucket)
				return func() Name {
					name := next()
					name.Root = "hdfs://cluster"
					return name
				}, err
			}
		}
		at, moments := shortRun(t, remote)
		other := at
		other.journal += "-other"
		for _, m := range moments {
			at.restore(m)
			before, _ := filepath.Glob(at.dir + "/*.tmp")
			other.drain()
			after, _ := filepath.Glob(at.dir + "/*.tmp")
			expect.Equal(t, after, before...)
			at.drain(remote)
			at.expectEachOnce()
		}
	})
}

func TestSinksOfOneChannelEachHaveAJournal(t *testing.T) {
	inBubble(t, func(t *testing.T, way func(*Config)) {
		at := newQueuedSite(t, "f:1", "f:2", "f:3", "f:4")
		for _, m := range at.moments(func(at site) {
			first, second := at.open(way), at.open(way)
			for _, w := range []*rig{first, second, first, second} {
				w.take(1)
			}
			first.crash()
			second.crash()
		}) {
			at.restore(m)
			at.queue.done = maps.Clone(m.safe)
			at.drain(way)
			at.expectEachOnce()
		}
	})
}

// endingIn returns the first moment at which the only file holds that text.
func endingIn(t *testing.T, moments []moment, text string) (m moment, path string) {
	for _, m := range moments {
		for path, found := range m.files {
			if string(found) == text {
				return m, path
			}
		}
	}
	t.Fatalf("no file ever held %q", text)
	return m, ""
}

const wholeRun = "first\nsecond\nthird\n"

func TestWholeWriteIsKeptOnlyWhereAReaderMayHaveSeenIt(t *testing.T) {
	inBubble(t, func(t *testing.T, way func(*Config)) {
		at, moments := shortRun(t, way)
		m, _ := endingIn(t, moments, wholeRun)
		at.restore(m)
		if w := at.drain(way); w.config.Journal == nil {
			at.expect("f.N=" + wholeRun)
			w.expectMetric("EventRepeatDropCount", 0)
		} else {
			at.expect("f.N=first\n", "f.N=second\nthird\n")
			w.expectMetric("EventRepeatDropCount", 2)
		}
	})
}

func TestAnotherProgramsBytesAreNeverCut(t *testing.T) {
	inBubble(t, func(t *testing.T, way func(*Config)) {
		at, moments := shortRun(t, way)
		m, path := endingIn(t, moments, wholeRun)
		for _, text := range []string{"first\nmine\n", "FIRST\nSECOND\nTHIRD\n", "first\nsecond\nthe rest is mine\n"} {
			at.restore(m)
			expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			at.drain(way)
			at.expect("f.N="+text, "f.N=second\nthird\n")
		}
		// Once the write is delivered, a file that ends within it was shortened by someone who meant to.
		at.restore(moments[len(moments)-1])
		expect.NoError(t, os.Truncate(path, int64(len("first\nsecond\n"))))
		at.drain(way).expectMetric("LostByteCount", float64(len("third\n")))
		at.expect("f.N=first\nsecond\n")
	})
}

func TestWriteAfterAnotherProgramsIsCutAtItsOwnOffset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := newQueuedSite(t, "f:first", "f:second")
		m, _ := endingIn(t, at.moments(func(at site) {
			w := at.open(withoutJournal)
			w.take(1)
			expect.NoError(t, os.WriteFile(w.openName().InUse, []byte("first\nmine\n"), 0o600))
			time.Sleep(time.Second)
			w.take(1)
			w.crash()
		}), "first\nmine\nsec")
		at.restore(m)
		at.drain(withoutJournal)
		at.expect("f.N=first\nmine\n", "f.N=second\n")
	})
}

func TestNothingIsCutWhenTheChannelHasLostTheEvents(t *testing.T) {
	inBubble(t, func(t *testing.T, way func(*Config)) {
		at, moments := shortRun(t, way)
		at.queue.specs = nil
		for _, m := range moments {
			at.restore(m)
			before := at.written()
			at.drain(way)
			expect.Equal(t, at.written(), before...)
		}
	})
}

func TestOldJournalCutsNothingThatWasDelivered(t *testing.T) {
	inBubble(t, func(t *testing.T, way func(*Config)) {
		at, moments := shortRun(t, way)
		for _, old := range moments {
			at.restore(moments[len(moments)-1])
			at.restoreFolder(old, at.journal)
			at.restoreFolder(old, at.queue.dir)
			at.drain(way)
			expect.Equal(t, at.written(), "f:first", "f:second", "f:third")
		}
	})
}

func TestOldCopyBesideTheJournalLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at, moments := shortRun(t, oneThread)
		old, _ := endingIn(t, moments, wholeRun)
		at.restore(moments[len(moments)-1])
		clear(at.queue.done)
		path := at.journal + "/1.journal"
		expect.NoError(t, os.Rename(path, at.journal+"/2.journal"))
		expect.NoError(t, os.WriteFile(path, old.files[path], 0o600))
		at.drain()
		at.expectEachOnce()
	})
}

func TestJournalThatTurnsUpDuringARunVoidsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at, moments := shortRun(t, oneThread)
		m, _ := endingIn(t, moments, wholeRun)
		at.restore(m)
		expect.NoError(t, os.RemoveAll(at.journal))
		w := at.open()
		at.restoreFolder(m, at.journal)
		w.take(0)
		w.close()
		at.expect("f.N=" + wholeRun)
	})
}

func TestCopyOfAChannelLeavesTheOriginalsJournalAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at, moments := shortRun(t, oneThread)
		m, _ := endingIn(t, moments, wholeRun)
		at.restore(m)
		clone := newQueuedSite(t, at.queue.specs...)
		expect.NoError(t, os.CopyFS(clone.queue.dir, os.DirFS(at.queue.dir)))
		clone.drain()
		at.expect("f.N.tmp=" + wholeRun)
	})
}

func TestTornWriteFromAnotherChannelIsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at, moments := shortRun(t, oneThread)
		m, _ := endingIn(t, moments, "first\nsecond")
		at.restore(m)
		at.queue = newQueuedSite(t).queue
		at.drain()
		at.expect("f.N=first\n")
	})
}

func TestRangesAreDroppedOnlyOnceTheChannelHasSynced(t *testing.T) {
	inBubble(t, func(t *testing.T, way func(*Config)) {
		for _, syncErr := range []error{nil, errOutage} {
			at := newQueuedSite(t, slices.Repeat([]string{"a:x", "b:bad"}, mostDelivered+1)...)
			at.queue.syncErr = syncErr
			w := at.open(way)
			w.take(all)
			w.take(1)
			if kept := len(w.renamer().journal.delivered); (kept == 0) != (syncErr == nil) {
				t.Errorf("%d ranges are kept after %v", kept, syncErr)
			}
			w.close()
			at.queue.done = maps.Clone(at.queue.safe)
			at.drain(way)
			at.expectEachOnce()
		}
	})
}

func TestJournalIsSyncedBeforeTheCommit(t *testing.T) {
	bothWays(t, func(t *testing.T, way func(*Config)) {
		w := newQueuedSite(t, "a:1", "b:2").open(way)
		w.take(all)
		expect.Equal(t, []int64{w.renamer().journal.synced}, w.renamer().journal.written)
		w.close()
	})
}

func TestChannelIsDrainedThoughItsDiskIsFull(t *testing.T) {
	smalldisk.Run(t, func(disk smalldisk.Disk) {
		at := newQueuedSite(t, "f:1", "f:2")
		at.queue.dir = disk.Dir
		disk.Fill()
		w := at.open(withoutJournal)
		w.take(1)
		at.expect("f.N=1\n")
		disk.Free()
		w.take(1)
		w.crash()
		at.queue.done = map[uint64]bool{}
		at.open(withoutJournal).close()
		at.expectEachOnce()
	})
}

func TestPanicRepeatsNoEarlierFileOfItsBucket(t *testing.T) {
	w := newSite(t).open(rollingAt(2))
	expect.Equal(t, w.write("1", "2", "3", "panic"), "2 retry", "3 retry")
	w.close()
}

func TestEventListSurvivesTheJournal(t *testing.T) {
	list := eventList{{Series: series, From: 5, To: 9}, {Series: series, From: 10, To: 11}, {Series: series, From: 1, To: 2}, {Series: 3, From: 4, To: 6}}
	text, err := json.Marshal(list)
	expect.NoError(t, err)
	expect.Equal(t, []string{strings.ReplaceAll(string(text), "18446744073709551609", "S")}, "[[S,5,4,1,1],[S,1,1],[3,4,2]]")
	var back eventList
	expect.NoError(t, json.Unmarshal(text, &back))
	expect.Equal(t, back, []flume.Range(list)...)
}
