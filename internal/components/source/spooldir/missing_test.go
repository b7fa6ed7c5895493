package spooldir

import (
	"context"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/testing/smalldisk"
)

func (f *fixture) rename(from, to string) { f.must(os.Rename(f.path(from), f.path(to))) }

// changes is what may befall the file "b", and whether its bytes that are not safe are then lost.
var changes = map[string]struct {
	change func(f *fixture)
	lost   float64
}{
	"deleted":                  {func(f *fixture) { f.must(os.Remove(f.path("b"))) }, 1},
	"truncated":                {func(f *fixture) { f.must(os.Truncate(f.path("b"), 0)); f.append("b", "") }, 1},
	"replaced":                 {func(f *fixture) { f.drop("b", "x") }, 1},
	"replaced by a longer one": {func(f *fixture) { f.drop("b", "something else entirely\n") }, 1},
	"written over at length":   {func(f *fixture) { f.must(os.Truncate(f.path("b"), 0)); f.append("b", "something else entirely\n") }, 1},
	"renamed":                  {func(f *fixture) { f.rename("b", "c") }, 0},
	"rotated":                  {func(f *fixture) { f.rename("b", "c"); f.drop("b", "new\n") }, 0},
	"grown":                    {func(f *fixture) { f.append("b", "more\n") }, 0},
	"grown and renamed":        {func(f *fixture) { f.append("b", "more\n"); f.rename("b", "c") }, 0},
	"replaced by a longer copy": {func(f *fixture) {
		text, err := os.ReadFile(f.path("b"))
		f.must(err)
		f.drop("b", string(text)+"more\n")
	}, 0},
}

// forEachChange runs a test whose change comes while the source runs, before a reload, and while it is stopped.
func forEachChange(t *testing.T, test func(f *fixture, change func(), lost float64)) {
	for name, c := range changes {
		for when, around := range map[string]func(f *fixture){
			"while running":   func(f *fixture) { c.change(f) },
			"before a reload": func(f *fixture) { c.change(f); f.reload() },
			"while stopped":   func(f *fixture) { f.stop(); c.change(f); f.start() },
		} {
			t.Run(name+" "+when, func(t *testing.T) {
				spooling(t, func(f *fixture) { test(f, func() { around(f) }, c.lost) })
			})
		}
	}
}

// expectLost checks the bytes that all the sources so far have counted as lost.
func (f *fixture) expectLost(want float64) {
	f.t.Helper()
	f.pass(5 * time.Second)
	if got := f.lostEarlier + f.rig.Metrics.Value("LostByteCount"); got != want {
		f.t.Fatalf("%v bytes are counted as lost, want %v", got, want)
	}
}

// fullOutput takes a batch for each value in room, and any number once that is closed.
type fullOutput struct {
	flume.Output
	room chan struct{}
}

func (o fullOutput) Put(ctx context.Context, batch *flume.Batch) (flume.Receipt, error) {
	select {
	case <-o.room:
		return o.Output.Put(ctx, batch)
	case <-ctx.Done():
		batch.Release()
		return nil, ctx.Err()
	}
}

// fillAfter has the channel take that many batches, and no more until makeRoom is called.
func (f *fixture) fillAfter(batches int) (makeRoom func()) {
	room := make(chan struct{}, batches)
	for range batches {
		room <- struct{}{}
	}
	f.into = fullOutput{&f.out, room}
	return func() { close(room) }
}

func TestAFileThatGoesBeforeItsTurnIsCounted(t *testing.T) {
	forEachChange(t, func(f *fixture, change func(), lost float64) {
		makeRoom := f.fillAfter(0)
		f.drop("a", "first\n")
		f.start()
		f.expect()
		f.drop("b", "123456789\n")
		f.expect()
		change()
		f.expectLost(10 * lost)
		makeRoom()
		f.expectLost(10 * lost)
	})
}

func TestTheRestOfAHalfReadFileIsCounted(t *testing.T) {
	forEachChange(t, func(f *fixture, change func(), lost float64) {
		f.drop("b", "read\n\xffrest\n")
		f.start()
		f.expect("read")
		change()
		f.expectLost(6 * lost)
	})
}

func TestAFileWhoseEventsAStopDroppedIsCountedOnce(t *testing.T) {
	forEachChange(t, func(f *fixture, change func(), lost float64) {
		f.out.Hold.Store(true)
		f.drop("b", "123456789\n")
		f.start()
		f.expect("123456789")
		change()
		f.pass(5 * time.Second)
		f.stop()
		f.out.Abandon()
		for range 2 {
			f.start()
			f.expectLost(10 * lost)
		}
	})
}

func TestAReplacedFileWhoseEventsBecomeSafeIsNoLoss(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.out.Hold.Store(true)
		f.start()
		for _, text := range []string{"first", "second"} {
			f.drop("a", text)
			f.expect(text)
		}
		f.reload()
		f.out.Commit()
		f.expectFiles("a.COMPLETED")
		f.start()
		f.expectLost(0)
	})
}

func TestEachFileThatANameHadInAnOutageIsCounted(t *testing.T) {
	spooling(t, func(f *fixture) {
		makeRoom := f.fillAfter(0)
		f.start()
		for _, text := range []string{"open", "22", "333", "last"} {
			f.drop("a", text)
			f.expect()
		}
		makeRoom()
		f.expect("open", "last")
		f.expectLost(5)
	})
}

func TestAWaitingFileThatIsGoneAfterACrashIsLogged(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.startHalfWay()
		f.kill()
		f.must(os.Remove(f.path("b")))
		f.start()
		f.expectLost(0)
		f.expectLog("gone after a crash", "b")
	})
}

func TestTheWaitingFilesThatAreSavedAreBounded(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.fillAfter(0)
		for i := range mostWaitingSaved + 10 {
			f.append(strconv.Itoa(i), "x")
		}
		f.start()
		f.expect()
		if saved, err := readState(f.path(".flumespool/.a1.x.json")); len(saved.Files) != mostWaitingSaved {
			t.Errorf("%d files are saved: %v", len(saved.Files), err)
		}
	})
}

func TestAFileThatTheOptionsLeaveOutIsNoLoss(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.startHalfWay()
		f.reload("ignorePattern = b")
		f.expect()
		f.must(os.Remove(f.path("b")))
		f.expectLost(0)
	})
}

// startHalfWay leaves the source in the middle of "a", with "b" waiting.
func (f *fixture) startHalfWay() (makeRoom func()) {
	makeRoom = f.fillAfter(1)
	f.drop("a", "1\n2\n3\n")
	f.drop("b", "4\n")
	f.start("batchSize = 1")
	f.expect("1")
	return makeRoom
}

func TestARenamedFileGoesOnFromItsPosition(t *testing.T) {
	for when, rename := range map[string]func(f *fixture){
		"while running": func(f *fixture) { f.rename("a", "c") },
		"while stopped": func(f *fixture) { f.stop(); f.rename("a", "c"); f.start() },
	} {
		t.Run(when, func(t *testing.T) {
			spooling(t, func(f *fixture) {
				makeRoom := f.startHalfWay()
				rename(f)
				makeRoom()
				f.expect("2", "3", "4")
				f.expectFiles("b.COMPLETED", "c.COMPLETED")
				f.expectLost(0)
			})
		})
	}
}

// outlastAbsence checks that a folder that goes and returns costs neither a repeat nor a loss.
func (f *fixture) outlastAbsence(leave, comeBack func() error) {
	makeRoom := f.startHalfWay()
	f.must(leave())
	makeRoom()
	f.expect("2", "3")
	f.pass(time.Minute)
	f.must(comeBack())
	f.expect("4")
	f.expectFiles("a.COMPLETED", "b.COMPLETED")
	f.expectLost(0)
}

func TestAFolderThatIsAwayIsWaitedFor(t *testing.T) {
	spooling(t, func(f *fixture) {
		away := f.dir + ".away"
		f.outlastAbsence(func() error { return os.Rename(f.dir, away) }, func() error { return os.Rename(away, f.dir) })
	})
}

func TestAVolumeThatIsAwayIsWaitedFor(t *testing.T) {
	smalldisk.Run(t, func(disk smalldisk.Disk) {
		for _, volume := range []string{disk.Dir + "/spool", t.TempDir() + "/spool"} {
			spooling(t, func(f *fixture) {
				mount := func() error { return syscall.Mount(volume, f.dir, "", syscall.MS_BIND, "") }
				unmount := func() error { return syscall.Unmount(f.dir, syscall.MNT_DETACH) }
				f.must(os.Mkdir(volume, 0o700))
				f.must(mount())
				f.t.Cleanup(func() { f.must(unmount()) })
				f.outlastAbsence(unmount, mount)
			})
		}
	})
}

func TestTheFilesOfADeletedFolderAreCounted(t *testing.T) {
	for when, then := range map[string]func(f *fixture){
		"once it is made again": func(f *fixture) { f.must(os.Mkdir(f.dir, 0o700)) },
		"after the longest wait": func(f *fixture) {
			f.pass(longestAbsence)
			f.expectMetric("LostByteCount", 2)
			f.must(os.Mkdir(f.dir, 0o700))
		},
	} {
		t.Run(when, func(t *testing.T) {
			spooling(t, func(f *fixture) {
				makeRoom := f.startHalfWay()
				f.must(os.RemoveAll(f.dir))
				makeRoom()
				f.expectLost(0)
				then(f)
				f.expectLost(2)
				f.expectLog("deleted, replaced or moved away", "b")
			})
		})
	}
}
