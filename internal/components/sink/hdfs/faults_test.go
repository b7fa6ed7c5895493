package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/internal/components"
	"flume-agent/internal/components/componenttest"
	"flume-agent/internal/dfs"
	"flume-agent/internal/event"
)

func expectLost(t *testing.T, s *sink, events float64) {
	t.Helper()
	componenttest.Equal(t, []float64{s.metrics.Value("EventLostCount"), s.metrics.Value("UnfinishedFileCount")}, events, 0)
}

func TestDeletedFileTakesNoLaterEvent(t *testing.T) {
	at := newSite(t)
	s := at.open("hdfs.path = DIR/lake/%{k}\nhdfs.rollCount = 3")
	deliver(t, s, ev("1", "k", "a"), ev("2", "k", "a"), ev("3", "k", "b"))
	must(t, os.RemoveAll(at.dir+"/lake"))
	deliver(t, s, ev("4", "k", "a"), ev("5", "k", "a"))
	expectLost(t, s, 2)
	must(t, s.Close())
	expectLost(t, s, 3)
	at.expect("lake/a/f.N=4\n5\n")
}

func TestMovedOrFinishedFileIsNoLoss(t *testing.T) {
	at := newSite(t)
	s := at.open("hdfs.path = DIR/lake\nhdfs.rollCount = 2")
	deliver(t, s, ev("1"), ev("2"))
	must(t, os.RemoveAll(at.dir+"/lake"))
	deliver(t, s, ev("3"))
	must(t, os.Rename(at.dir+"/lake", at.dir+"/away"))
	deliver(t, s, ev("4"), ev("5"))
	must(t, s.Close())
	expectLost(t, s, 0)
	at.expect("away/f.N.tmp=3\n4\n", "lake/f.N=5\n")
}

func TestDeletedJournalIsWrittenAgain(t *testing.T) {
	for _, name := range []string{"", "1.journal", "1.journal.lock"} {
		at := newSite(t)
		s := at.open("hdfs.filePrefix = %{k}")
		deliver(t, s, ev("1", "k", "a"))
		must(t, os.RemoveAll(filepath.Join(s.journalDir, name)))
		deliver(t, s, ev("2", "k", "b"))
		must(t, at.open("").Close())
		at.expect("a.N.tmp=1\n", "b.N.tmp=2\n")
		crash(s)
		must(t, at.open("").Close())
		at.expect("a.N=1\n", "b.N=2\n")
	}
}

func TestFullDiskIsWaitedOut(t *testing.T) {
	componenttest.OnSmallDisk(t, func(disk componenttest.SmallDisk) {
		for i, fill := range []func(){disk.Fill, disk.FillBytes} {
			at := site{t, filepath.Join(disk.Dir, fmt.Sprint("out", i)), filepath.Join(disk.Dir, fmt.Sprint("home", i))}
			long := strings.Repeat("x", 10_000)
			refused := func(s *sink) {
				t.Helper()
				for range 3 {
					err := s.Write(t.Context(), []event.Event{ev(long)})
					if !strings.Contains(fmt.Sprint(err), syscall.ENOSPC.Error()) {
						t.Fatalf("got %v", err)
					}
				}
			}
			fill()
			must(t, at.open("").Close())
			s := at.open("")
			refused(s)
			disk.Free()
			deliver(t, s, ev("one"))
			crash(s)

			fill()
			s = at.open("")
			refused(s)
			disk.Free()
			deliver(t, s, ev("two"))
			fill()
			refused(s)
			disk.Free()
			deliver(t, s, ev("three"))
			must(t, s.Close())
			at.expect("f.N=one\n", "f.N=two\n", "f.N=three\n")
		}
	})
}

func TestSinkConnectsAgainAfterAWriteWasCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t).open("")
		system := inject(s)
		system.beforeCreate = func() error {
			time.Sleep(patience + time.Second)
			_, err := s.mounts.FileSystem("hdfs://namenode")
			return err
		}
		ended, end := context.WithCancel(t.Context())
		end()
		if s.Write(ended, []event.Event{ev("x")}) == nil {
			t.Error("the write was not cut off")
		}
		deliver(t, s, ev("x"))
		must(t, s.Close())
	})
}

// counted is a file system that fails, as the kernel does, past a number of open files.
type counted struct {
	dfs.FileSystem
	open  *atomic.Int64
	limit int64
}

func (c counted) Create(path string) (dfs.File, error) {
	if c.open.Add(1) > c.limit {
		c.open.Add(-1)
		return nil, &fs.PathError{Op: "open", Path: path, Err: syscall.EMFILE}
	}
	f, err := c.FileSystem.Create(path)
	return countedFile{f, c.open}, err
}

type countedFile struct {
	dfs.File
	open *atomic.Int64
}

func (f countedFile) Close() error {
	defer f.open.Add(-1)
	return f.File.Close()
}

func inBuckets(count int) (events []event.Event) {
	for i := range count {
		events = append(events, ev("x", "k", fmt.Sprint(i)))
	}
	return events
}

func TestSinksShareTheDescriptors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 40
		shared, open := newBudget(limit), new(atomic.Int64)
		start := func() *sink {
			s, _ := componenttest.Build(t, newSite(t).rig("hdfs.filePrefix = %{k}"), Spec).(*sink)
			// A sink that is granted none still writes one file.
			s.budget, s.fs = shared, counted{s.fs, open, limit + 1}
			must(t, s.Open(t.Context()))
			return s
		}
		first, second := start(), start()
		deliver(t, first, inBuckets(200)...)
		for range 3 {
			deliver(t, first, inBuckets(20)...)
		}
		componenttest.Equal(t, []int64{first.open.Load()}, 20)
		for i := range 36 {
			deliver(t, first, inBuckets(36)[i])
		}
		componenttest.Equal(t, []int64{first.open.Load()}, 36)
		for range 2 {
			deliver(t, second, inBuckets(200)...)
			synctest.Wait()
		}
		componenttest.Equal(t, []int64{first.open.Load(), second.open.Load()}, 20, 10)
		must(t, errors.Join(first.Close(), second.Close()))
	})
}

func TestFilesAreClosedWhenOthersHaveTakenTheDescriptors(t *testing.T) {
	s := newSite(t).open("hdfs.filePrefix = %{k}\nhdfs.threadsPoolSize = 1")
	s.fs = counted{s.fs, new(atomic.Int64), 4}
	events := inBuckets(6)
	componenttest.Equal(t, write(t, s, events...), "4 retry", "5 retry")
	deliver(t, s, events[4:]...)
	must(t, s.Close())
}

// panicky is a serializer that panics at an event with no body.
type panicky struct{ io.Writer }

func (panicky) NewEncoder(w io.Writer) (components.Encoder, error) { return panicky{w}, nil }

func (p panicky) Encode(events []event.Event) error {
	_, err := p.Write([]byte{events[0].Body[0]})
	return err
}

func TestPanicInOneBucketDeliversNoneOfItsEvents(t *testing.T) {
	at := newSite(t)
	s := at.open("hdfs.filePrefix = %{k}")
	var crashes atomic.Int64
	s.format.serializer, s.env.Crash = panicky{}, func(error) { crashes.Add(1) }
	componenttest.Equal(t, write(t, s, ev("", "k", "a"), ev("1", "k", "b"), ev("", "k", "c")), "0 retry", "2 retry")
	componenttest.Equal(t, []int64{crashes.Load()}, 2)
	must(t, s.Close())
	at.expect("b.N=1")
}
