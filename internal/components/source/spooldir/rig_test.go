package spooldir

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// fixture is a spooling folder and its source, in fake time.
type fixture struct {
	t      *testing.T
	dir    string
	rig    *flumetest.Rig
	out    flumetest.Output
	into   flume.Output // out, unless a test puts something before it
	source flume.Source
	halt   func()
	seen   int
	// lostEarlier is the LostByteCount of the sources before this one.
	lostEarlier float64
}

func spooling(t *testing.T, test func(f *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, dir: t.TempDir()}
		f.into = &f.out
		defer f.stop()
		test(f)
	})
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

// start starts a source as a new process would, after stopping any other.
func (f *fixture) start(keys ...string) { f.succeed(nil, keys) }

func (f *fixture) reload(keys ...string) { f.succeed(f.source, keys) }

func (f *fixture) succeed(predecessor flume.Source, keys []string) {
	next := f.build(predecessor, keys)
	f.must(next.Open(f.t.Context()))
	f.source, f.halt = next, flumetest.Run(f.t, next, f.into)
}

func (f *fixture) build(predecessor flume.Source, keys []string) *source {
	f.stop()
	if f.rig != nil {
		f.lostEarlier += f.rig.Metrics.Value("LostByteCount")
	}
	f.rig = flumetest.NewRig(f.t, "spoolDir = "+f.dir+"\n"+strings.Join(keys, "\n"))
	next, _ := flumetest.Build(f.t, f.rig, Spec(nil)).(*source)
	f.rig.Predecessor = predecessor
	if f.out.Cursors != nil {
		f.rig.Cursors = f.out.Cursors
	}
	return next
}

func (f *fixture) stop() {
	if f.halt != nil {
		f.halt()
		f.must(f.source.Close(context.Background()))
		f.halt = nil
	}
}

// kill ends the source as a crash would.
func (f *fixture) kill() {
	dying, _ := f.source.(*source)
	f.halt()
	f.halt = nil
	dying.haltSettling()
	f.must(dying.spool.owner.Close())
}

// append adds to a file at the present fake time, and lets a little of that pass.
func (f *fixture) append(name, text string) {
	synctest.Wait() // No scan may see the file while it still has a real time.
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o750))
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	f.must(err)
	_, err = file.WriteString(text)
	f.must(err)
	f.must(file.Close())
	f.must(os.Chtimes(f.path(name), time.Time{}, time.Now()))
	time.Sleep(time.Millisecond)
}

// drop moves a whole file into place.
func (f *fixture) drop(name, text string) {
	f.append(".new", text)
	f.must(os.Rename(f.path(".new"), f.path(name)))
}

func (f *fixture) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// expect waits for the source to come to rest, and checks the bodies put since the last call.
func (f *fixture) expect(want ...string) {
	f.t.Helper()
	f.pass(2 * time.Second)
	bodies := flumetest.Bodies(f.out.Events())[f.seen:]
	f.seen += len(bodies)
	expect.Equal(f.t, bodies, want...)
}

// expectFiles checks the names that are not hidden.
func (f *fixture) expectFiles(want ...string) {
	f.t.Helper()
	f.pass(2 * time.Second)
	entries, err := os.ReadDir(f.dir)
	f.must(err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	expect.Equal(f.t, slices.DeleteFunc(names, func(name string) bool { return name[0] == '.' }), want...)
}

func (f *fixture) expectMetric(name string, want float64) {
	f.t.Helper()
	if got := f.rig.Metrics.Value(name); got != want {
		f.t.Fatalf("%s is %v, want %v", name, got, want)
	}
}

// expectLog checks that one line of the log says this of that file.
func (f *fixture) expectLog(text, name string) {
	f.t.Helper()
	if lines := f.rig.Logs.FilterMessageSnippet(text).All(); len(lines) != 1 || lines[0].ContextMap()["file"] != f.path(name) {
		f.t.Fatalf("the log does not say %q of %s once: %v", text, name, f.rig.Logs.All())
	}
}
