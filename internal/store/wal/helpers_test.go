package wal

import (
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// numbered returns the event with that number. Its headers and length vary.
func numbered(n int) flume.Event {
	e := flume.Event{Body: fmt.Appendf(nil, "%06d %s", n, strings.Repeat("x", n%23))}
	if n%5 < 2 {
		e.Headers = flume.Headers{{Key: "group", Value: strconv.Itoa(n / 5)}}
	}
	return e
}

// numberOf is the inverse of numbered, and gives -1 for any other event.
func numberOf(e flume.Event) int {
	digits, _, _ := strings.Cut(string(e.Body), " ")
	n, _ := strconv.Atoi(digits)
	if want := numbered(n); string(want.Body) != string(e.Body) || !slices.Equal(want.Headers, e.Headers) && !slices.Equal(padding, e.Headers) {
		return -1
	}
	return n
}

func numbersOf(lease *Lease) (numbers []int) {
	for _, e := range lease.AppendTo(nil) {
		numbers = append(numbers, numberOf(e))
	}
	return numbers
}

func span(from, to int) (numbers []int) {
	for n := from; n < to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

func upTo(events int) queue.Size { return queue.Size{Events: events, Bytes: math.MaxInt} }

func appendNumbered(l *Log, from, to int, settle func(error)) { appendShare(l, from, to, nil, settle) }

func appendShare(l *Log, from, to int, share *queue.Share, settle func(error)) {
	batch := flume.NewBatch(to - from)
	for n := from; n < to; n++ {
		batch.Events = append(batch.Events, numbered(n))
	}
	l.Append(batch, queue.SizeOf(batch.Events), queue.Now(), share, func(stored int) {
		if stored < to-from {
			settle(ErrClosed)
		} else {
			settle(nil)
		}
	})
}

// simLog is a log on a simDisk, for use in a synctest bubble.
type simLog struct {
	*Log
	t       *testing.T
	disk    *simDisk
	options Options
	logs    *observer.ObservedLogs
	// held is the log's own account of what is queued.
	held atomic.Int64
}

func newSimLog(t *testing.T, seed uint64) *simLog {
	core, logs := observer.New(zap.WarnLevel)
	s := &simLog{t: t, disk: newSimDisk(seed), logs: logs}
	s.options = Options{
		Folders: Folders{Checkpoint: "/checkpoint", Data: []string{"/data"}}, Limits: Limits{MaxFileSize: math.MaxInt64},
		Log: zap.New(core), Metrics: metrics.NewSet(), Removed: func(events int) { s.held.Add(-int64(events)) },
		Claim: func(string) error { return nil },
	}
	return s
}

// simulate runs test in fake time, and closes the log afterwards.
func simulate(t *testing.T, test func(s *simLog)) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimLog(t, 1)
		defer s.stop()
		test(s)
	})
}

func (s *simLog) tryStart() (err error) {
	s.held.Store(0)
	var queued int
	s.Log, queued, err = open(s.disk, s.options)
	s.held.Add(int64(queued))
	return err
}

func (s *simLog) start() {
	s.t.Helper()
	expect.NoError(s.t, s.tryStart())
}

func (s *simLog) stop() {
	if s.Log != nil {
		_ = s.Close() // The disk may have stopped first.
		s.Log = nil
	}
}

// kill ends the log without its last writes, and leaves the page cache as it is.
func (s *simLog) kill() {
	synctest.Wait()
	s.disk.setFault(func(operation, string) error { return errStopped })
	s.stop()
	s.disk.setFault(nil)
}

// put stores events in one record, if the segment has room.
func (s *simLog) put(from, to int) {
	s.t.Helper()
	settled := make(chan error, 1)
	s.held.Add(int64(to - from))
	appendNumbered(s.Log, from, to, func(err error) { settled <- err })
	expect.NoError(s.t, <-settled)
}

func (s *simLog) take(events int) *Lease {
	synctest.Wait()
	return s.TryTake(upTo(events))
}

func (s *simLog) drain() (numbers []int) {
	for lease := s.take(1000); lease != nil; lease = s.take(1000) {
		numbers = append(numbers, numbersOf(lease)...)
		lease.Commit()
	}
	return numbers
}

// files returns the paths that match pattern, in order.
func (s *simLog) files(pattern string) (paths []string) {
	synctest.Wait()
	dir := filepath.Dir(pattern)
	names, _ := s.disk.List(dir)
	for _, name := range names {
		if ok, _ := filepath.Match(filepath.Base(pattern), name); ok {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// lost returns the events lost for a reason.
func (s *simLog) lost(reason flume.Reason) int {
	for _, loss := range s.losses() {
		if loss.Reason == reason {
			return int(loss.Events)
		}
	}
	return 0
}

// bulky is the size of an event of which the cache holds about 90.
const bulky = 100 << 10

var padding = flume.Headers{{Key: "padding", Value: strings.Repeat("p", bulky)}}

// putBulky stores bulky events, one to a record.
func (s *simLog) putBulky(from, to int) {
	for n := from; n < to; n++ {
		batch := flume.NewBatch(1)
		batch.Add(padding, numbered(n).Body)
		s.held.Add(1)
		s.Append(batch, queue.SizeOf(batch.Events), queue.Now(), nil, func(int) {})
		synctest.Wait()
	}
}

func (s *simLog) count(metric string) int { return int(s.options.Metrics.Value(metric)) }

func (s *simLog) losses() []flume.Loss { return s.options.Metrics.(*metrics.Set).Losses() }
