package taildir

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/compress"
	"flume-agent/internal/store/statefile"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // Only a default: the command line is parsed later.
	goleak.VerifyTestMain(m)
}

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// folder is a folder of logs, with a position file beside it.
type folder struct {
	t   failer
	dir string
}

func newFolder(t testing.TB) folder {
	f := folder{t, filepath.Join(t.TempDir(), "logs")}
	f.must(os.Mkdir(f.dir, 0o750))
	return f
}

func (f folder) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("%v", err)
	}
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }
func (f folder) positionFile() string    { return f.path("../positions.json") }

// keys configures one group, g, of the files that pattern takes.
func (f folder) keys(pattern string, more ...string) string {
	return fmt.Sprintf("filegroups = g\nfilegroups.g = %s/%s\npositionFile = %s\n%s",
		f.dir, pattern, f.positionFile(), strings.Join(more, "\n"))
}

func (f folder) append(name, text string) {
	f.t.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o750))
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	f.must(err)
	_, err = file.WriteString(text)
	f.must(err)
	f.must(file.Close())
}

func (f folder) read(name string) string {
	text, err := os.ReadFile(f.path(name))
	f.must(err)
	return string(text)
}

func (f folder) write(name, text string) { f.must(os.WriteFile(f.path(name), []byte(text), 0o600)) }
func (f folder) rename(from, to string)  { f.must(os.Rename(f.path(from), f.path(to))) }
func (f folder) remove(name string)      { f.must(os.Remove(f.path(name))) }
func (f folder) copy(from, to string)    { f.write(to, f.read(from)) }

func (f folder) gzip(name, text string) { f.write(name, gzipOf(text)) }

func gzipOf(text string) string { return string(compress.Gzip(nil, []byte(text))) }

// compress does what the gzip command does.
func (f folder) compress(name string) {
	f.gzip(name+".gz", f.read(name))
	f.remove(name)
}

// rsync replaces a file by a new one.
func (f folder) rsync(name, text string) {
	f.write("../temporary", text)
	f.rename("../temporary", name)
}

func (f folder) writeAt(name string, offset int, text string) {
	file, err := os.OpenFile(f.path(name), os.O_WRONLY, 0)
	f.must(err)
	_, err = file.WriteAt([]byte(text), int64(offset))
	f.must(errors.Join(err, file.Close()))
}

func (f folder) inode(name string) uint64 {
	s, err := lookUp(f.path(name), nil)
	f.must(err)
	return s.id.inode
}

// stepper drives a tailer by hand in fake time, so that a test decides what it sees when.
type stepper struct {
	folder
	*tailer
	tb     testing.TB
	rig    *flumetest.Rig
	out    flumetest.Output
	config string
	seen   int
}

func stepped(t *testing.T, test func(s *stepper)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &stepper{folder: newFolder(t), tb: t}
		defer s.kill()
		test(s)
	})
}

// start starts a tailer as a new process would.
func (s *stepper) start(pattern string, more ...string) {
	s.config = s.keys(pattern, more...)
	s.succeed(nil)
}

func (s *stepper) succeed(predecessor *tailer) {
	s.rig = flumetest.NewRig(s.tb, s.config)
	built, _ := flumetest.Build(s.tb, s.rig, Spec).(*source)
	s.must(s.open(built, predecessor))
}

// open is the source's Open, without a watcher.
func (s *stepper) open(built *source, predecessor *tailer) (err error) {
	if s.tailer != nil {
		_ = s.keeper.lock.Close()
	}
	s.tailer = built.tailer
	if s.out.Cursors != nil {
		s.env.Cursors = s.out.Cursors
	}
	s.keeper.lock, err = statefile.Own(s.PositionFile + lockSuffix)
	s.must(err)
	return s.resume(predecessor)
}

func (s *stepper) kill() {
	if s.tailer != nil {
		s.close()
	}
}

func (s *stepper) stop() {
	s.close()
	s.must(s.save())
}

// restart stops, lets things happen while no tailer runs, and starts again.
func (s *stepper) restart(meanwhile func()) {
	s.stop()
	meanwhile()
	s.succeed(nil)
}

// crash is restart without a save.
func (s *stepper) crash(meanwhile func()) {
	s.kill()
	meanwhile()
	s.succeed(nil)
}

func (s *stepper) reload() {
	s.stop()
	s.succeed(s.tailer)
}

func (s *stepper) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// checkTouches fails if the next write would miss a change.
func (s *stepper) checkTouches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := map[contentID]bool{}
	check := func(r record, touched bool) {
		if held[r.Content] || !touched && !r.equal(s.keeper.records[r.Content]) {
			s.t.Fatalf("%+v is on record as %+v", r, s.keeper.records[r.Content])
		}
		held[r.Content] = true
	}
	for _, f := range s.files {
		check(record{savedFile: f.proven().saved()}, f.touched)
	}
	for r := range s.absent.all {
		_, touched := s.absent.touched[r]
		check(record{r.saved(), r.cause, r.since}, touched)
	}
	for id, r := range s.keeper.records {
		if !held[id] && !slices.Contains(s.released, id) && !slices.Contains(s.absent.released, id) {
			s.t.Fatalf("%+v stays on record", r)
		}
	}
}

func (s *stepper) look() { s.locked(func() { s.settle(); s.sweep() }) }

// put passes on one batch, if there is one.
func (s *stepper) put() bool {
	ok, err := s.putNext(context.Background(), &s.out)
	s.must(err)
	return ok
}

func (s *stepper) catchUp() {
	for s.look(); s.put(); {
		continue
	}
}

// pass lets time go by, a second at most at a time.
func (s *stepper) pass(d time.Duration) {
	for s.catchUp(); d > 0; d -= time.Second {
		time.Sleep(min(d, time.Second))
		synctest.Wait()
		s.catchUp()
	}
}

// news returns the bodies put since the last call.
func (s *stepper) news() []string {
	s.catchUp()
	bodies := flumetest.Bodies(s.out.Events())[s.seen:]
	s.seen += len(bodies)
	return bodies
}

func (s *stepper) expect(want ...string) {
	s.tb.Helper()
	expect.Equal(s.tb, s.news(), want...)
}

// expectInTheEnd waits out every quiet time, and takes the lines in any order.
func (s *stepper) expectInTheEnd(want ...string) {
	s.tb.Helper()
	s.pass(3 * quietTime)
	expect.Equal(s.tb, slices.Sorted(slices.Values(s.news())), slices.Sorted(slices.Values(want))...)
}

func (s *stepper) expectMetric(name string, want float64) {
	s.tb.Helper()
	s.observe()
	if got := s.rig.Metrics.Value(name); got != want {
		s.tb.Fatalf("%s is %v, want %v", name, got, want)
	}
}

func (s *stepper) expectLog(text string) {
	s.tb.Helper()
	if s.rig.Logs.FilterMessageSnippet(text).Len() == 0 {
		s.tb.Fatalf("the log lacks %q: %v", text, s.rig.Logs.All())
	}
}
