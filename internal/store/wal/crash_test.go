package wal

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
)

var crashSeeds = flag.Uint64("seeds", 150, "how many lives of ten crashes each to simulate")

// life is a log's history through crashes, as its clients saw it.
type life struct {
	*simLog
	dice *rand.Rand
	sent int
	// flaky says that operations have failed at random.
	flaky bool

	mu        sync.Mutex
	accepted  []int
	delivered map[int]bool
}

// live runs ten crashes, and returns the first broken promise. skip has the disk ignore an operation.
func live(t *testing.T, seed uint64, skip ...operation) (broken error) {
	synctest.Test(t, func(t *testing.T) {
		l := &life{simLog: newSimLog(t, seed), dice: rand.New(rand.NewPCG(seed, 2)), delivered: map[int]bool{}}
		defer l.stop()
		l.options.Data = []string{"/a", "/b", "/c"}[:1+l.dice.IntN(3)]
		l.options.MaxFileSize = []int64{100, 600, 5000, 1 << 20}[l.dice.IntN(4)]
		for _, op := range skip {
			l.disk.skip[op] = true
		}
		for range 10 {
			l.runUntilCrash()
		}
		broken = l.judge()
	})
	return broken
}

// runUntilCrash stops the machine at a random operation, which may be in the recovery from the last crash.
func (l *life) runUntilCrash() {
	left, failOneIn := l.dice.IntN(150), []int{8, 40, 1 << 30}[l.dice.IntN(3)]
	stopped := make(chan struct{})
	l.disk.setFault(func(op operation, _ string) error {
		left--
		switch {
		case left < -1:
			return errStopped
		case left == -1:
			close(stopped)
			return syscall.EINTR
		case op != opRead && l.disk.dice.IntN(failOneIn) == 0:
			l.flaky = true
			return syscall.EIO
		}
		return nil
	})
	if l.tryStart() == nil {
		l.work(stopped)
	}
	l.stop()
	l.disk.setFault(nil)
	if l.dice.IntN(3) > 0 {
		l.disk.with(l.disk.losePower)
	}
}

func (l *life) work(stopped <-chan struct{}) {
	var leases []*Lease
	for {
		select {
		case <-stopped:
			return
		default:
		}
		switch action := l.dice.IntN(10); {
		case action < 4:
			l.send(1 + l.dice.IntN(8))
		case action < 6:
			if lease := l.take(1 + l.dice.IntN(15)); lease != nil {
				leases = append(leases, lease)
			}
		case action < 9 && len(leases) > 0:
			i := l.dice.IntN(len(leases))
			l.end(leases[i])
			leases = append(leases[:i], leases[i+1:]...)
		default:
			time.Sleep(time.Duration(l.dice.IntN(800)) * time.Millisecond)
		}
	}
}

func (l *life) send(events int) {
	from := l.sent
	l.sent += events
	appendNumbered(l.Log, from, l.sent, func(err error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if err == nil {
			l.accepted = append(l.accepted, span(from, from+events)...)
		}
	})
}

func (l *life) end(lease *Lease) {
	if l.dice.IntN(4) == 0 {
		lease.Rollback()
		return
	}
	l.deliver(numbersOf(lease))
	lease.Commit()
}

func (l *life) deliver(numbers []int) {
	for _, n := range numbers {
		l.delivered[n] = true
	}
}

func (l *life) judge() error {
	l.start()
	l.put(l.sent, l.sent+3)
	l.accepted, l.sent = append(l.accepted, span(l.sent, l.sent+3)...), l.sent+3
	l.deliver(l.drain())
	for _, n := range l.accepted {
		if !l.delivered[n] {
			return fmt.Errorf("event %d was accepted and never delivered", n)
		}
	}
	for n := range l.delivered {
		if n < 0 || n >= l.sent {
			return fmt.Errorf("event %d was delivered and never sent", n)
		}
	}
	if lost := l.lost(flume.Deleted) + l.lost(flume.Truncated); lost > 0 && !l.flaky && len(l.disk.skip) == 0 {
		return fmt.Errorf("%d events were counted as lost", lost)
	}
	if held := l.held.Load(); held != 0 {
		return fmt.Errorf("a drained log counts %d events", held)
	}
	l.stop()
	for _, dir := range l.options.Data {
		if left := l.files(dir + "/*.wal"); len(left) > 0 {
			return fmt.Errorf("delivered segments are left: %v", left)
		}
	}
	return nil
}

func TestCrashesLoseNoAcceptedEvent(t *testing.T) {
	for seed := range *crashSeeds {
		if err := live(t, seed); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// The test above is worth something only if it notices a missing sync.
func TestCrashesLoseEventsWithoutASync(t *testing.T) {
	for name, op := range map[string]operation{"File": opSync, "Folder": opSyncDir} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(50) {
				if err := live(t, seed, op); err != nil {
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Fatal("nothing was lost")
		})
	}
}
