package logging

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// reader is the far end of a log.
type reader struct {
	// Each write waits for ready to close, and then for delay.
	ready chan struct{}
	delay time.Duration

	mu      sync.Mutex
	failure error
	text    strings.Builder
}

func (r *reader) Write(p []byte) (int, error) {
	if r.ready != nil {
		<-r.ready
	}
	time.Sleep(r.delay)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return 0, r.failure
	}
	return r.text.Write(p)
}

const manyLines = 3000

// flood logs three times what the buffer holds.
func flood(t *testing.T, r *reader) *Log {
	log, err := New(Options{Level: "info", Format: "json"}, r)
	if err != nil {
		t.Fatal(err)
	}
	for range manyLines {
		log.Info(strings.Repeat("x", 1000) + " line")
	}
	return log
}

func expectTheRestCounted(t *testing.T, log *Log, r *reader) {
	t.Helper()
	time.Sleep(time.Second)
	log.Info("works again")
	log.Close()
	text := r.text.String()
	kept := strings.Count(text, `x line"}`)
	if kept == 0 || len(text) > bufferBytes+writeBytes || !strings.Contains(text, fmt.Sprintf(`"linesDropped":%d}`, manyLines-kept)) ||
		!strings.Contains(text, "works again") {
		t.Fatalf("%d lines were kept, and the log ends with %s", kept, text[max(len(text)-300, 0):])
	}
}

func TestAStalledReaderHoldsUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := &reader{ready: make(chan struct{})}, time.Now()
		log := flood(t, r)
		if log.Sync() == nil || time.Since(start) > stallTime {
			t.Errorf("a flush succeeded, or logging took %v", time.Since(start))
		}
		close(r.ready)
		expectTheRestCounted(t, log, r)
	})
}

func TestLinesOutlastAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &reader{failure: syscall.ENOSPC}
		log := flood(t, r)
		r.mu.Lock()
		r.failure = nil
		r.mu.Unlock()
		expectTheRestCounted(t, log, r)
	})
}

func TestASlowReaderMissesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &reader{delay: stallTime / 2}
		log := flood(t, r)
		start := time.Now()
		log.Close()
		if time.Since(start) > flushTime {
			t.Errorf("the last flush took %v", time.Since(start))
		}
		time.Sleep(time.Hour)
		if err := log.Sync(); err != nil || strings.Count(r.text.String(), "\n") != manyLines {
			t.Errorf("got %d lines, and %v", strings.Count(r.text.String(), "\n"), err)
		}
	})
}

func TestAClosedPipeDelaysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		flood(t, &reader{failure: syscall.EPIPE}).Close()
		if time.Since(start) > 0 {
			t.Errorf("took %v", time.Since(start))
		}
		time.Sleep(retryDelay)
	})
}
