package spooldir

import (
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"flume-agent/internal/store/statefile"
)

// openForWriting skips the test where the kernel cannot tell of writers.
func (f *fixture) openForWriting(name string) *os.File {
	reader, err := openFile(f.path(name))
	f.must(err)
	defer reader.Close()
	if _, err := hasWriter(reader); err != nil {
		f.t.Skip("no leases:", err)
	}
	writer, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_APPEND, 0)
	f.must(err)
	return writer
}

func TestAFileWaitsForItsWriterAndHoldsUpNoOther(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.append("upload", "one\ntw")
		writer := f.openForWriting("upload")
		f.drop("whole", "other\n")
		f.start("deletePolicy = immediate")
		f.expect("other")
		f.expectFiles("upload")
		f.expectLog("waiting for a writer", "upload")
		f.append("upload", "o\n")
		f.must(writer.Close())
		f.expect("one", "two")
		f.expectFiles()
		f.expectMetric("LostByteCount", 0)
	})
}

func TestAFileIsNotMarkedWhileANewWriterHasIt(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.out.Hold.Store(true)
		f.drop("a", "one\n")
		f.start("deletePolicy = immediate")
		f.expect("one")
		writer := f.openForWriting("a")
		f.out.Hold.Store(false)
		f.out.Commit()
		f.expectFiles("a")
		f.append("a", "two\n")
		f.must(writer.Close())
		f.expect("two")
		f.expectFiles()
	})
}

func TestUTF16WithAByteOrderMarkGoesOutAsUTF8(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.drop("little", "\xff\xfe\xe9\x00\r\x00\n\x00\x0a\x4e")
		f.drop("big", "\xfe\xff\x00\xe9\x00\n")
		f.start()
		f.expect("é", "上", "é")
		f.expectFiles("big.COMPLETED", "little.COMPLETED")
	})
}

func TestDeletedFoldersAreOutlasted(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.drop("half", "read\n\xff\n")
		f.start()
		f.expect("read")
		f.must(os.RemoveAll(f.path(".flumespool")))
		f.expect()
		if _, err := statefile.Lock(f.path(".flumespool/.a1.x.json.lock")); err == nil {
			t.Fatal("the state is not locked")
		}
		f.start()
		f.expect()

		f.must(os.RemoveAll(f.dir))
		f.expect()
		if exists(f.dir) || !f.rig.Metrics.Failing() {
			t.Fatal("the source must wait for spoolDir, and show as failing")
		}
		f.drop("new", "again\n")
		f.expect("again")
		f.expectFiles("new.COMPLETED")
		if f.rig.Metrics.Failing() {
			t.Fatal("still failing")
		}
	})
}

func TestAFullDiskDoesNotEndTheStart(t *testing.T) {
	spooling(t, func(f *fixture) {
		// The write that fails removes the link, which frees the disk.
		state := f.path(".flumespool/.a1.x.json")
		f.must(os.Mkdir(f.path(".flumespool"), 0o700))
		f.must(os.Symlink("/dev/full", state+".tmp"))
		f.start()
		f.expect()
		if !exists(state) {
			t.Fatal("the state was not saved once there was room")
		}
	})
}

func TestAFileThatIsFinishedDuringAScanIsNoLoss(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.start("deletePolicy = immediate")
		f.halt()
		f.source.(*source).haltSettling()
		spool, files := f.source.(*source).spool, f.source.(*source).scanner
		for i := range 200 {
			f.drop(strconv.Itoa(i), "line\n")
			f.pass(time.Second)
			files.scan()
			file, content := spool.begin()
			f.must(spool.read(f.t.Context(), file, content, &f.out))
			var settled atomic.Bool
			go func() {
				_ = spool.settle() // The counts below show whether it worked.
				settled.Store(true)
			}()
			for !settled.Load() {
				files.scan()
			}
			files.scan()
		}
		f.expectMetric("FileCompletedCount", 200)
		f.expectMetric("LostByteCount", 0)
	})
}
