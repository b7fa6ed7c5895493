package rolling

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/descriptors"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// lines is a serializer that writes each body and a line feed in a call of its own.
// It rejects the body "bad", and panics at the body "panic".
type lines struct{ io.Writer }

func (lines) NewEncoder(w io.Writer) (flume.Encoder, error) { return lines{w}, nil }

func (lines) Close() error { return nil }

func (l lines) Encode(events []flume.Event) error {
	var refused flume.EventErrors
	for i, e := range events {
		switch string(e.Body) {
		case "panic":
			panic("as asked")
		case "bad":
			refused = append(refused, flume.EventError{Index: i, Err: fs.ErrInvalid, Rejected: true})
		default:
			if _, err := io.WriteString(l, string(e.Body)+"\n"); err != nil {
				return err
			}
		}
	}
	return refused.OrNil()
}

// site is an output folder and a journal folder, which successive writers share.
type site struct {
	t            *testing.T
	dir, journal string
	budget       *descriptors.Budget
	numbers      *atomic.Int64
	// queue is nil for a memory channel.
	queue *fakeQueue
	// step and broken are for each writer's faulty, from before it opens.
	step   func()
	broken []string
}

func newSite(t *testing.T) site { return siteIn(t, t.TempDir()) }

func siteIn(t *testing.T, dir string) site {
	return site{t: t, dir: dir + "/out", journal: dir + "/journal", budget: descriptors.NewBudget(1000), numbers: new(atomic.Int64)}
}

// rig is a writer, and the file system under it.
type rig struct {
	*Writer
	t       *testing.T
	system  *faulty
	queue   *fakeQueue
	crashes atomic.Int64
	logs    *observer.ObservedLogs
}

// withoutJournal is a change to a Config.
func withoutJournal(c *Config) { c.Journal = nil }

// open returns a writer that the test must close or crash. Unless changes say otherwise, it has a journal and never rolls.
func (at site) open(changes ...func(*Config)) *rig {
	r := &rig{t: at.t, system: &faulty{step: at.step}}
	r.system.fail(at.broken...)
	config := Config{
		FileSystem: r.system,
		Format:     Format{Serializer: flume.Serializer{NewEncoder: lines{}.NewEncoder}},
		Limits:     Limits{OpenFiles: 1000, Threads: 10},
		Journal: &Journal{
			Dir: at.journal, RetryInterval: 3 * time.Minute,
			FileSystem: func(string) (dfs.FileSystem, error) { return r.system, nil }, Login: "hdfs",
		},
	}
	config.Names.BucketOf = func(headers flume.Headers) (string, error) {
		bucket, _ := headers.Get("bucket")
		return bucket, nil
	}
	config.Names.Series = func(bucket string) (func() Name, error) {
		return func() Name { return at.name(bucket, config.Journal != nil) }, nil
	}
	for _, change := range changes {
		change(&config)
	}
	r.system.FileSystem = dfs.Marked(false)
	if config.Journal != nil {
		r.system.FileSystem, _ = dfs.NewMounts(dfs.Settings{}).FileSystem(dfs.LocalRoot)
	}
	outer := flumetest.NewRig(at.t, "")
	env := outer.Env
	r.logs = outer.Logs
	if r.queue = at.queue; r.queue != nil {
		env.Queue = r.queue
	}
	env.Crash = func(error) { r.crashes.Add(1) }
	var err error
	r.Writer, err = openWithin(at.budget, config, env)
	expect.NoError(at.t, err)
	return r
}

const firstNumber = 1_000_000_000_000

func (at site) name(bucket string, renamed bool) Name {
	name := Name{Root: dfs.LocalRoot, Stem: at.dir + "/" + bucket + ".", Number: firstNumber + at.numbers.Add(1) - 1}
	name.InUse = name.Final()
	if renamed {
		name.InUse += ".tmp"
	}
	return name
}

func (at site) expect(want ...string) {
	at.t.Helper()
	expect.Equal(at.t, expect.Files(at.t, at.dir), want...)
}

func (at site) put(name, text string) {
	expect.NoError(at.t, os.MkdirAll(at.dir, 0o700))
	expect.NoError(at.t, os.WriteFile(at.dir+"/"+name, []byte(text), 0o600))
}

// batch makes an event of each "BUCKET:BODY", or of "BODY" for the bucket f.
func batch(specs ...string) (events []flume.Event) {
	for _, spec := range specs {
		bucket, body, found := strings.Cut(spec, ":")
		if !found {
			bucket, body = "f", spec
		}
		events = append(events, flumetest.Event(body, "bucket", bucket))
	}
	return events
}

func (r *rig) write(specs ...string) (verdicts []string) {
	r.t.Helper()
	return flumetest.Verdicts(r.t, r.Write(batch(specs...)))
}

func (r *rig) deliver(specs ...string) {
	r.t.Helper()
	expect.Equal(r.t, r.write(specs...))
}

func (r *rig) close() {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	expect.NoError(r.t, r.Close(ctx))
}

func (r *rig) renamer() *renamer {
	if s, ok := r.finisher.(stager); ok {
		return s.renamer
	}
	renamer, _ := r.finisher.(*renamer)
	return renamer
}

// openName is the name of the bucket f's open file.
func (r *rig) openName() Name { return *r.sorter.buckets[bucketKey{name: "f"}].file.entry.Name }

// crash ends a writer that has a journal as a kill would.
func (r *rig) crash() {
	r.stop()
	r.background.Wait()
	r.renamer().recovery.stop()
	r.renamer().recovery.background.Wait()
	killed, kill := context.WithCancel(context.Background())
	kill()
	r.renamer().uploads.close(killed)
	for _, b := range r.sorter.buckets {
		_ = b.file.out.Close()
	}
	r.share.Leave()
	_ = r.renamer().journal.unlock()
}

func (r *rig) expectMetric(name string, want float64) {
	r.t.Helper()
	if got := r.env.Metrics.Value(name); got != want {
		r.t.Errorf("%s is %v, want %v", name, got, want)
	}
}

var errOutage = errors.New("outage")

// faulty is a file system whose calls can be made to fail. A failed write stores half of its data.
type faulty struct {
	dfs.FileSystem
	broken sync.Map // of calls' names
	// step, unless it is nil, is called wherever a kill would leave something different.
	step func()
}

func (f *faulty) fail(calls ...string) {
	f.broken.Clear()
	for _, call := range calls {
		f.broken.Store(call, true)
	}
}

func (f *faulty) mayDie() {
	if f.step != nil {
		f.step()
	}
}

func (f *faulty) fails(call string) bool {
	f.mayDie()
	_, broken := f.broken.Load(call)
	return broken
}

func (f *faulty) Create(path string) (dfs.File, error) {
	if f.fails("create") {
		return nil, errOutage
	}
	file, err := f.FileSystem.Create(path)
	if err != nil {
		return nil, err
	}
	if f.fails("reply") {
		return nil, errors.Join(dfs.ErrMaybeCreated, file.Close())
	}
	return faultyFile{file, f}, nil
}

func (f *faulty) Reclaim(path string) (int64, error) {
	if f.fails("reclaim") {
		return 0, dfs.ErrBusy
	}
	return f.FileSystem.Reclaim(path)
}

func (f *faulty) Rename(from, to string) error {
	if f.fails("rename") {
		return errOutage
	}
	defer f.mayDie()
	return f.FileSystem.Rename(from, to)
}

func (f *faulty) Truncate(path string, size int64) error {
	defer f.mayDie()
	return f.FileSystem.Truncate(path, size)
}

func (f *faulty) Remove(path string) error {
	defer f.mayDie()
	return f.FileSystem.Remove(path)
}

type faultyFile struct {
	dfs.File
	system *faulty
}

func (f faultyFile) Write(data []byte) (int, error) {
	f.system.mayDie()
	half, err := f.File.Write(data[:len(data)/2])
	if f.system.fails("write") || err != nil {
		return half, cmp.Or(err, errOutage)
	}
	rest, err := f.File.Write(data[half:])
	return half + rest, err
}

func (f faultyFile) Sync() error {
	if f.system.fails("sync") {
		return errOutage
	}
	defer f.system.mayDie()
	return f.File.Sync()
}
