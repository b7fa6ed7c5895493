package traversal

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// fileChannel is an output that stores cursors. The source learns that a put is safe only on Commit.
type fileChannel struct {
	*flumetest.Output
	flumetest.Cursors
	// full makes puts wait until the source stops.
	full atomic.Bool
}

func (c *fileChannel) Put(ctx context.Context, batch *flume.Batch) (flume.Receipt, error) {
	if c.full.Load() {
		<-ctx.Done()
	} else {
		c.Store(batch.Cursor)
	}
	return c.Output.Put(ctx, batch)
}

func (f *fixture) useFileChannel() *fileChannel {
	c := &fileChannel{Output: &f.out, Cursors: flumetest.Cursors{Keep: true}}
	f.out.Hold.Store(true)
	f.Cursors, f.into = c, c
	return c
}

// script makes the repository give these batches, whatever the checkpoint, and then none.
func (f *fixture) script(batches ...Batch) {
	f.repo.intercept = func(_ context.Context, _ int, from Checkpoint) (Batch, bool, error) {
		if len(batches) == 0 {
			return Batch{Cursor: from.Cursor}, true, nil
		}
		next := batches[0]
		batches = batches[1:]
		return next, true, nil
	}
}

func changed(id, version string) (b Batch) {
	b.Add(Document{ID: id, Deleted: version == "", Body: []byte(id + version)})
	b.Mark(id, version)
	return b
}

func TestAKillRepeatsNothing(t *testing.T) {
	inFakeTime(t, 3, "batchSize = 2", func(t *testing.T, f *fixture) {
		channel := f.useFileChannel()
		f.start()
		for size := range int64(3) {
			f.stop()
			f.repo.size.Store(3 + size)
			f.start()
		}
		f.wantSent("1", "2", "3", "4", "5")
		same(t, f.stored().Marks["4"], "sent")
		f.out.Commit()
		same(t, f.stored().Documents, 5)
		same(t, len(channel.Stored()), 0)
	})
}

func TestOnlyTheMarksOfStoredPutsAreSettled(t *testing.T) {
	inFakeTime(t, 0, "pollDelay = 1000", func(t *testing.T, f *fixture) {
		channel := f.useFileChannel()
		f.script(changed("kept", "1"), changed("gone", "1"), changed("gone", ""), changed("twice", "1"), Batch{}, changed("twice", "2"))
		f.start()
		channel.full.Store(true)
		pass(time.Second)
		f.stop()
		f.start()
		marks := f.stored().Marks
		same(t, len(marks), 2)
		expect.Equal(t, []string{marks["kept"], marks["twice"]}, "1", InDoubt)
	})
}

func TestASaveDuringAPutLeavesItsMarksInDoubt(t *testing.T) {
	inFakeTime(t, 0, "pollDelay = 1000", func(t *testing.T, f *fixture) {
		channel := f.useFileChannel()
		f.script(changed("a", ""), Batch{}, changed("a", "2"))
		f.start()
		channel.full.Store(true)
		pass(time.Second)
		f.out.Commit()
		same(t, f.stored().Documents, 1)
		same(t, f.stored().Marks["a"], pendingMark(2, "2"))
	})
}

func TestAPutThatAReloadInterruptedIsNeverSettled(t *testing.T) {
	inFakeTime(t, 0, "", func(t *testing.T, f *fixture) {
		channel := f.useFileChannel()
		channel.full.Store(true)
		f.script(changed("interrupted", "1"), changed("other", "1"))
		f.start()
		channel.full.Store(false)
		f.reload()
		f.stop()
		f.start()
		f.wantSent("other1")
		expect.Equal(t, []string{f.stored().Marks["interrupted"], f.stored().Marks["other"]}, InDoubt, "1")
	})
}

func TestAKillAfterAReloadRepeatsNothing(t *testing.T) {
	inFakeTime(t, 2, "", func(t *testing.T, f *fixture) {
		f.useFileChannel()
		f.start()
		f.reload()
		f.stop()
		f.start()
		f.wantSent("1", "2")
		same(t, f.stored().Marks["2"], "sent")
	})
}

func TestWhatWinsOverTheCursor(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"a reset": func(f *fixture) {
			_, err := Reset(f.dir)
			expect.NoError(f.t, err)
		},
		"another repository": func(f *fixture) { f.repo.name = "other" },
		"an empty channel":   func(f *fixture) { f.useFileChannel() },
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, 2, "", func(_ *testing.T, f *fixture) {
				f.useFileChannel()
				f.start()
				f.stop()
				change(f)
				f.start()
				f.stop()
				f.start()
				f.wantSent("1", "2", "1", "2")
			})
		})
	}
}

func TestARestoredCheckpointWinsOverTheCursor(t *testing.T) {
	for name, sameRun := range map[string]bool{"of an earlier run": false, "of the same run": true} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, 1, "pollDelay = 1000", func(t *testing.T, f *fixture) {
				f.useFileChannel()
				f.start()
				if !sameRun {
					f.out.Commit()
					f.stop()
				}
				path := filepath.Join(f.dir, fileName)
				saved, err := os.ReadFile(path)
				expect.NoError(t, err)
				f.out.Commit()
				if !sameRun {
					f.start()
				}
				f.repo.size.Store(2)
				pass(time.Second)
				f.stop()
				expect.NoError(t, os.WriteFile(path, saved, 0o600))
				f.start()
				f.wantSent(map[bool][]string{false: {"1", "2", "2"}, true: {"1", "2", "1", "2"}}[sameRun]...)
			})
		})
	}
}

func TestACursorWithoutMarksOutlastsAChangeOfRepository(t *testing.T) {
	inFakeTime(t, 0, "", func(t *testing.T, f *fixture) {
		f.useFileChannel()
		f.start()
		f.stop()
		f.repo.name = "other"
		f.script(Batch{Cursor: "after 1", Documents: []Document{{ID: "1"}}})
		f.start()
		f.stop()
		f.start()
		same(t, f.stored().Cursor, "after 1")
	})
}

func TestMarksThatAnOlderReleaseLeftPendingAreInDoubt(t *testing.T) {
	state := State{Documents: 9, Checkpoint: Checkpoint{Marks: map[string]string{"a": pendingMark(1, "v")}}}
	same(t, state.recovered(nil).Marks["a"], InDoubt)
}

func TestUnfinishedPutsAreVoidedOnlyIfTheyAreReadAgain(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*fixture)
		voided bool
	}{
		"nothing":            {func(*fixture) {}, true},
		"a second kill":      {func(f *fixture) { f.start(); f.stop() }, true},
		"another repository": {func(f *fixture) { f.repo.name = "other" }, false},
		"a reset":            {func(f *fixture) { expect.NoError(f.t, os.Remove(filepath.Join(f.dir, fileName))) }, false},
		"a later checkpoint": {func(f *fixture) { f.start(); f.out.Commit(); f.stop() }, false},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, 2, "", func(t *testing.T, f *fixture) {
				first := f.useFileChannel()
				f.start()
				f.stop()
				f.useFileChannel()
				c.change(f)
				channel := f.useFileChannel()
				channel.Torn = first.Stored()
				f.start()
				same(t, channel.Voided, c.voided)
			})
		})
	}
}

func TestTheCheckpointIsStoredDuringASlowFetchAndADrain(t *testing.T) {
	for _, draining := range []bool{false, true} {
		inFakeTime(t, 1, "", func(t *testing.T, f *fixture) {
			f.repo.intercept = func(ctx context.Context, call int, _ Checkpoint) (Batch, bool, error) {
				if call > 1 {
					<-ctx.Done()
				}
				return Batch{}, call > 1, ctx.Err()
			}
			f.out.Hold.Store(true)
			f.start()
			if draining {
				f.halt()
			}
			f.out.Commit()
			same(t, f.stored().Cursor, "1")
		})
	}
}
