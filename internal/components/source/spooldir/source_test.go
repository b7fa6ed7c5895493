package spooldir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/statefile"
	"flume-agent/internal/testing/expect"
)

func TestChoiceOfFilesAndHeaders(t *testing.T) {
	spooling(t, func(f *fixture) {
		for _, name := range []string{".hidden.txt", "a.txt.done", "b.csv", "tmp.txt", "tmp/c.txt", ".d/d.txt", "state/e.txt"} {
			f.append(name, "passed over\n")
		}
		f.append("sub/a.txt", "read\n")
		f.start("recursiveDirectorySearch = true", "includePattern = .*txt.*", "ignorePattern = tmp.*", "fileSuffix = .done",
			"trackerDir = state", "fileHeader = true", "basenameHeader = true", "basenameHeaderKey = name")
		f.expect("read")
		expect.Equal(t, flumetest.Texts(f.out.Events()), "{file="+f.path("sub/a.txt")+", name=a.txt} read")
		_, err := os.Stat(f.path("sub/a.txt.done"))
		f.must(err)
	})
}

func TestConsumeOrder(t *testing.T) {
	for order, want := range map[string]string{"OLDEST": "b c a", "youngest": "a c b"} {
		spooling(t, func(f *fixture) {
			for _, name := range []string{"b", "c", "a", "sub/d"} {
				f.append(name, name)
			}
			f.pass(time.Second)
			f.start("consumeOrder = " + order)
			f.expect(strings.Fields(want)...)
		})
	}
}

func TestFileIsMarkedOnlyWhenSafe(t *testing.T) {
	for keys, after := range map[string][]string{"": {"a.COMPLETED", "b.COMPLETED"}, "deletePolicy = immediate": nil} {
		spooling(t, func(f *fixture) {
			f.out.Hold.Store(true)
			f.drop("a", "1\n")
			f.drop("b", "2\n")
			f.start(keys)
			f.expect("1", "2")
			f.expectFiles("a", "b")
			f.expectMetric("UnsafeBytes", 4)
			f.out.Commit()
			f.expectFiles(after...)
			f.expectMetric("FileCompletedCount", 2)
		})
	}
}

func TestSuccessorTakesOverOpenReceipts(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.out.Hold.Store(true)
		f.drop("a", "1\n")
		f.start()
		f.expect("1")
		f.reload()
		f.expect()
		f.out.Abandon()
		f.expect("1")
		f.reload()
		f.out.Commit()
		f.expectFiles("a.COMPLETED")
	})
}

func TestUndecodableFileIsLeftAndResumed(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.drop("a", "good\nbad \xff\nrest\n")
		f.drop("b", "next\n")
		f.start()
		f.expect("good", "next")
		f.pass(time.Minute)
		f.expectFiles("a", "b.COMPLETED")
		f.expectLog("cannot read a file", "a")
		f.expectMetric("StuckFileCount", 1)
		f.start("decodeErrorPolicy = replace")
		f.expect("bad \ufffd", "rest")
		f.expectFiles("a.COMPLETED", "b.COMPLETED")
	})
}

func TestStuckFileThatIsRemovedIsForgotten(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.drop("a", "\xff")
		f.start()
		f.expect()
		f.expectMetric("StuckFileCount", 1)
		f.must(os.Remove(f.path("a")))
		f.expect()
		f.expectMetric("StuckFileCount", 0)
	})
}

func TestReusedNameKeepsBothFiles(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.start()
		for _, text := range []string{"first", "second"} {
			f.drop("a", text)
			f.expect(text)
		}
		f.expectLog("reuses the name", "a")
		if kept, _ := filepath.Glob(f.path("a*.COMPLETED")); len(kept) != 2 {
			t.Fatal(kept)
		}
	})
}

func TestFileThatCannotBeMarkedIsNotRepeated(t *testing.T) {
	spooling(t, func(f *fixture) {
		long := strings.Repeat("n", 250)
		f.drop(long, "1\n")
		f.start()
		f.pass(time.Minute)
		f.expect("1")
		f.expectLog("cannot mark", long)
		f.start("fileSuffix = .ok")
		f.expect()
		f.expectFiles(long + ".ok")
	})
}

func TestFileBeingCopiedInIsReadWhole(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.start("pollDelay = 10")
		for _, text := range []string{"o", "ne\nt", "w", "o"} {
			f.append("a", text)
			f.pass(quietTime / 2)
		}
		f.expect("one", "two")
	})
}

// meddler calls a function before the first put.
type meddler struct {
	flume.Output
	meddle func()
}

func (m *meddler) Put(ctx context.Context, batch *flume.Batch) (flume.Receipt, error) {
	m.meddle()
	m.meddle = func() {}
	return m.Output.Put(ctx, batch)
}

func TestFileThatChangesWhileBeingRead(t *testing.T) {
	for name, test := range map[string]struct {
		change func(f *fixture)
		want   []string
	}{
		"grown":     {func(f *fixture) { f.append("a", "ree\n") }, []string{"one", "two", "three"}},
		"replaced":  {func(f *fixture) { f.drop("a", "new\n") }, []string{"one", "two", "th", "new"}},
		"rewritten": {func(f *fixture) { f.must(os.Truncate(f.path("a"), 0)); f.append("a", "1\n2\n3\n4\n5\n6") }, strings.Fields("one two 1 2 3 4 5 6")},
	} {
		t.Run(name, func(t *testing.T) {
			spooling(t, func(f *fixture) {
				f.drop("a", "one\ntwo\nth")
				f.rig = flumetest.NewRig(f.t, "batchSize = 1\nspoolDir = "+f.dir)
				flumetest.Run(f.t, flumetest.Open(f.t, f.rig, Spec(nil)), &meddler{&f.out, func() { test.change(f) }})
				f.expect(test.want...)
				f.expectFiles("a.COMPLETED")
			})
		})
	}
}

// narrow takes one batch, and is then full.
type narrow struct {
	flume.Output
	full bool
}

func (n *narrow) Put(ctx context.Context, batch *flume.Batch) (flume.Receipt, error) {
	if n.full {
		<-ctx.Done()
	}
	n.full = true
	return n.Output.Put(ctx, batch)
}

func TestPositionIsSavedWhileTheChannelIsFull(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.drop("a", "1\n2\n3\n")
		f.rig = flumetest.NewRig(f.t, "batchSize = 2\nspoolDir = "+f.dir)
		crashing, _ := flumetest.Build(f.t, f.rig, Spec(nil)).(*source)
		f.must(crashing.Open(f.t.Context()))
		halt := flumetest.Run(f.t, crashing, &narrow{Output: &f.out})
		f.expect("1", "2")
		halt()
		crashing.haltSettling()
		f.must(crashing.spool.owner.Close())
		f.start()
		f.expect("3")
		f.expectFiles("a.COMPLETED")
	})
}

func TestFileThatGrowsBeforeItIsSafeIsNotDeleted(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.out.Hold.Store(true)
		f.drop("a", "1\n")
		f.start("deletePolicy = immediate", "pollDelay = 60000")
		f.pass(time.Second)
		f.append("a", "2\n")
		f.out.Commit()
		f.expectFiles("a")
		f.expectLog("changed while it was being read", "a")
		f.pass(time.Minute)
		f.expect("1", "2")
	})
}

func TestMarkers(t *testing.T) {
	spooling(t, func(f *fixture) {
		const policy = "trackingPolicy = TRACKER_DIR"
		f.drop("a", "1\n")
		f.drop("flume", "Flume sent this\n")
		f.append(".flumespool/flume.COMPLETED", "")
		f.start(policy)
		f.expect("1")
		f.start(policy)
		f.append("a", "2\n")
		f.expect("2")
		f.drop("a", "other\n")
		f.drop("flume", "reused\n")
		f.expect("other", "reused")
		f.must(os.Remove(f.path(".flumespool/a.COMPLETED")))
		f.expect("other")
		f.expectFiles("a", "flume")
	})
}

func TestOpenRefusals(t *testing.T) {
	spooling(t, func(f *fixture) {
		open := func(dir string) error {
			return flumetest.Build(t, flumetest.NewRig(t, "spoolDir = "+dir), Spec(nil)).Open(f.t.Context())
		}
		if err := open(f.path("absent")); !errors.Is(err, fs.ErrNotExist) {
			t.Error(err)
		}
		f.start()
		if err := open(f.dir); !errors.Is(err, statefile.ErrLocked) {
			t.Error(err)
		}
		f.stop()
		f.drop(".flumespool/.a1.x.json", `{"version":2}`)
		if err := open(f.dir); err == nil || !strings.Contains(err.Error(), "format version 2") {
			t.Error(err)
		}
	})
}

func TestDamagedStateCostsOnlyRepeats(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.drop("a", "1\n")
		f.append(".flumespool/.a1.x.json", `{"vers`)
		f.start()
		f.expect("1")
		f.expectLog("damaged state file", ".flumespool/.a1.x.json")
	})
}

func TestMistakesAreNamed(t *testing.T) {
	for keys, want := range map[string]string{
		"deserializer = Lines":    "is not one of LINE, AVRO, BLOB",
		"deserializer = lines":    "is not one of LINE",
		"fileSuffix = /done":      "cannot hold a /",
		"bufferMaxLineLength = 9": "write x.deserializer.maxLineLength",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, "spoolDir = /s\n"+keys), Spec(nil)); !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", keys, got, want)
		}
	}
}
