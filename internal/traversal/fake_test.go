package traversal

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// numbers is a repository of the documents 1 to size, whose cursor is the last one read.
type numbers struct {
	name string
	size atomic.Int64
	// intercept may take the place of a call, counted from 1, and says whether it did.
	intercept func(ctx context.Context, call int, from Checkpoint) (Batch, bool, error)

	opened, closed atomic.Int64
	mu             sync.Mutex
	calls          []time.Time
}

func (n *numbers) String() string { return "numbers " + n.name }

func (n *numbers) Connector(Limits) Connector {
	n.opened.Add(1)
	return n
}

func (n *numbers) Close() error {
	n.closed.Add(1)
	return nil
}

func (n *numbers) Fetch(ctx context.Context, from Checkpoint, hint Hint) (Batch, error) {
	n.mu.Lock()
	n.calls = append(n.calls, time.Now())
	call := len(n.calls)
	n.mu.Unlock()
	if n.intercept != nil {
		if batch, done, err := n.intercept(ctx, call, from); done {
			return batch, err
		}
	}
	batch := Batch{Cursor: from.Cursor}
	last, _ := strconv.Atoi(from.Cursor)
	for next := last + 1; next <= int(n.size.Load()) && !batch.Full(hint); next++ {
		batch.Cursor = strconv.Itoa(next)
		batch.Add(Document{ID: batch.Cursor, Body: []byte(batch.Cursor)})
		batch.Mark(batch.Cursor, "sent")
	}
	return batch, nil
}

// gaps returns the time from each call to the next.
func (n *numbers) gaps() []time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	var gaps []time.Duration
	for i := 1; i < len(n.calls); i++ {
		gaps = append(gaps, n.calls[i].Sub(n.calls[i-1]))
	}
	return gaps
}

// fixture runs coordinators one after another on one state folder, in fake time.
type fixture struct {
	*flumetest.Rig
	t    *testing.T
	repo *numbers
	dir  string
	keys Pacing
	out  flumetest.Output
	// into is out, or something around it.
	into flume.Output

	current *Coordinator
	halt    func()
}

func inFakeTime(t *testing.T, size int64, keys string, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{Rig: flumetest.NewRig(t, keys), t: t, repo: &numbers{}, dir: t.TempDir()}
		if !f.Config.Decode(&f.keys) {
			t.Fatal(f.Err())
		}
		f.into = &f.out
		f.repo.size.Store(size)
		defer f.stop()
		test(t, f)
	})
}

func (f *fixture) build() *Coordinator {
	return NewCoordinator(Settings{Repository: f.repo, Pacing: f.keys, StateDir: f.dir, Env: f.Env})
}

func (f *fixture) run(c *Coordinator) {
	f.t.Helper()
	expect.NoError(f.t, c.Open(f.t.Context()))
	f.current, f.halt = c, flumetest.Run(f.t, c, f.into)
	synctest.Wait()
}

func (f *fixture) start() { f.run(f.build()) }

func (f *fixture) stop() {
	if f.halt != nil {
		f.halt()
		f.halt = nil
		expect.NoError(f.t, f.current.Close(context.Background()))
	}
}

func (f *fixture) reload() {
	f.stop()
	f.Predecessor = f.current
	f.start()
	f.Predecessor = nil
}

func (f *fixture) stored() State {
	f.t.Helper()
	synctest.Wait()
	state, err := ReadState(f.dir)
	expect.NoError(f.t, err)
	return state
}

func (f *fixture) wantSent(bodies ...string) {
	f.t.Helper()
	synctest.Wait()
	expect.Equal(f.t, flumetest.Bodies(f.out.Events()), bodies...)
}

func (f *fixture) wantMetric(name string, want float64) {
	f.t.Helper()
	synctest.Wait()
	if got := f.Metrics.Value(name); got != want {
		f.t.Fatalf("%s is %v, want %v", name, got, want)
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func same[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}
