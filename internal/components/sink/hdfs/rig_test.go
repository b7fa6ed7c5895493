package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/internal/components"
	"flume-agent/internal/components/componenttest"
	"flume-agent/internal/components/serializer"
	"flume-agent/internal/dfs"
	"flume-agent/internal/event"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var ev = componenttest.Event

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is an output folder and a home, which successive sinks share.
type site struct {
	t         testing.TB
	dir, home string
}

func newSite(t testing.TB) site { return site{t, t.TempDir(), t.TempDir()} }

// rig has a DataStream that never rolls, unless keys say otherwise. DIR in them is the output folder.
func (at site) rig(keys string) *componenttest.Rig {
	keys = strings.ReplaceAll(keys, "DIR", "file://"+at.dir)
	for key, value := range map[string]string{
		"path": "file://" + at.dir, "filePrefix": "f", "fileType": "DataStream", "timeZone": "UTC",
		"rollInterval": "0", "rollSize": "0", "rollCount": "0",
	} {
		if !strings.Contains(keys, "hdfs."+key+" =") {
			keys += "\nhdfs." + key + " = " + value
		}
	}
	rig := componenttest.NewRig(at.t, keys)
	rig.System["user.home"] = at.home
	rig.Catalog.Serializers = components.Specs[components.Serializer]{serializer.Text, serializer.AvroEvent, serializer.AvroDatum}
	return rig
}

// open returns a sink that the test must close or crash.
func (at site) open(keys string) *sink {
	s, _ := componenttest.Build(at.t, at.rig(keys), Spec).(*sink)
	must(at.t, s.Open(at.t.Context()))
	return s
}

// crash ends a sink as a kill would.
func crash(s *sink) {
	s.stop()
	s.background.Wait()
	for _, b := range s.buckets {
		_ = b.file.out.Close()
	}
	s.share.leave()
	_ = s.journal.unlock()
}

func (at site) contents() map[string]string {
	all := map[string]string{}
	must(at.t, filepath.WalkDir(at.dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			var text []byte
			text, err = os.ReadFile(path)
			all[path[len(at.dir)+1:]] = string(text)
		}
		return err
	}))
	return all
}

// expect checks every file, in order of name, as "name=contents" with N for the name's number.
func (at site) expect(want ...string) {
	at.t.Helper()
	var got []string
	all := at.contents()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		got = append(got, regexp.MustCompile(`\d{12,}`).ReplaceAllString(name, "N")+"="+all[name])
	}
	componenttest.Equal(at.t, got, want...)
}

// write returns the verdicts, as "INDEX retry" or "INDEX rejected".
func write(t testing.TB, s *sink, events ...event.Event) (verdicts []string) {
	t.Helper()
	err := s.Write(t.Context(), events)
	failed, ok := errors.AsType[components.EventErrors](err)
	if !ok {
		must(t, err)
	}
	for _, f := range failed {
		verdicts = append(verdicts, fmt.Sprint(f.Index, map[bool]string{false: " retry", true: " rejected"}[f.Rejected]))
	}
	slices.Sort(verdicts)
	return verdicts
}

func deliver(t testing.TB, s *sink, events ...event.Event) {
	t.Helper()
	componenttest.Equal(t, write(t, s, events...))
}

var errOutage = errors.New("outage")

// faulty is a file system whose calls fail on paths that hold a chosen text. A failed append stores half of its data.
type faulty struct {
	dfs.FileSystem
	broken       sync.Map // of a call's name to that text
	beforeCreate func() error
}

func inject(s *sink) *faulty {
	f := &faulty{FileSystem: s.fs}
	s.fs = f
	s.finisher.fileSystem = func(string) (dfs.FileSystem, error) { return f, nil }
	return f
}

func (f *faulty) fails(call, path string) bool {
	text, ok := f.broken.Load(call)
	return ok && strings.Contains(path, fmt.Sprint(text))
}

func (f *faulty) Create(path string) (dfs.File, error) {
	if f.beforeCreate != nil {
		if err := f.beforeCreate(); err != nil {
			return nil, err
		}
	}
	if f.fails("create", path) {
		return nil, errOutage
	}
	file, err := f.FileSystem.Create(path)
	if err == nil && f.fails("reply", path) {
		return nil, errors.Join(dfs.ErrMaybeCreated, file.Close())
	} else if err != nil {
		return nil, err
	}
	return faultyFile{file, f, path}, nil
}

func (f *faulty) Reclaim(path string) (int64, error) {
	if f.fails("reclaim", path) {
		return 0, dfs.ErrBusy
	}
	return f.FileSystem.Reclaim(path)
}

func (f *faulty) Rename(from, to string) error {
	if f.fails("rename", from) {
		return errOutage
	}
	return f.FileSystem.Rename(from, to)
}

type faultyFile struct {
	dfs.File
	system *faulty
	path   string
}

func (f faultyFile) Append(data []byte) error {
	if f.system.fails("append", f.path) {
		return errors.Join(errOutage, f.File.Append(data[:len(data)/2]))
	}
	return f.File.Append(data)
}
