package fileroll

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"flume-agent/internal/components"
	"flume-agent/internal/components/componenttest"
	"flume-agent/internal/components/serializer"
	"flume-agent/internal/event"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newRig(t testing.TB, dir, keys string) *componenttest.Rig {
	rig := componenttest.NewRig(t, "sink.directory = "+dir+"\n"+keys)
	rig.Catalog.Serializers = components.Specs[components.Serializer]{serializer.Text, serializer.HeaderAndText, serializer.AvroDatum}
	return rig
}

func open(t testing.TB, dir, keys string) *sink {
	s, _ := componenttest.Open(t, newRig(t, dir, keys), Spec).(*sink)
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, s *sink, bodies ...string) error {
	var events []event.Event
	for _, body := range bodies {
		events = append(events, componenttest.Event(body, "k", "v"))
	}
	return s.Write(t.Context(), events)
}

// files returns "name: contents" for each file.
func files(t *testing.T, dir string) (all []string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		all = append(all, entry.Name()+": "+string(text))
	}
	return all
}

func TestRollsByTimeAndMakesNoEmptyFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "new", "folder")
		s := open(t, dir, "sink.pathManager.prefix = app-\nsink.pathManager.extension = txt")
		must(t, write(t, s, "a", "b"))
		time.Sleep(29 * time.Second)
		must(t, write(t, s, "c"))
		time.Sleep(time.Hour)
		componenttest.Equal(t, []int64{s.counters.ConnectionClosed.Load()}, 1)
		must(t, write(t, s, "d"))
		componenttest.Equal(t, files(t, dir), "app-946684800000-1.txt: a\nb\nc\n", "app-946684800000-2.txt: d\n")
	})
}

func TestRollTimeNamesNeverOverwrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, keys := t.TempDir(), "sink.pathManager = ROLLTIME\nsink.serializer = header_and_text\nsink.serializer.appendNewline = false"
		must(t, write(t, open(t, dir, keys), "a"))
		must(t, write(t, open(t, dir, keys), "b"))
		now := time.Now().Format("20060102150405")
		componenttest.Equal(t, files(t, dir), now+"-1: {k=v} a", now+"-2: {k=v} b")
	})
}

func TestStartsAnotherFileWhenItsOwnIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "out")
		s := open(t, dir, "")
		must(t, write(t, s, "a"))
		must(t, os.RemoveAll(dir))
		must(t, write(t, s, "b"))
		componenttest.Equal(t, files(t, dir), "946684800000-2: b\n")
		must(t, write(t, s, "c"))
		must(t, os.RemoveAll(dir))
		time.Sleep(time.Minute)
		componenttest.Equal(t, []float64{s.env.Metrics.Value("EventLostCount")}, 3)
	})
}

func TestMovedOrFinishedFileIsNoLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, away := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "away")
		s := open(t, dir, "")
		must(t, write(t, s, "a"))
		must(t, os.Rename(dir, away))
		must(t, write(t, s, "b"))
		time.Sleep(time.Minute)
		componenttest.Equal(t, files(t, away), "946684800000-1: a\nb\n")
		must(t, os.RemoveAll(away))
		must(t, write(t, s, "c"))
		componenttest.Equal(t, []float64{s.env.Metrics.Value("EventLostCount")}, 0)
	})
}

func TestFullDiskIsWaitedOut(t *testing.T) {
	componenttest.OnSmallDisk(t, func(disk componenttest.SmallDisk) {
		disk.Fill()
		dir := filepath.Join(disk.Dir, "out")
		s := open(t, dir, "")
		for _, body := range []string{"one", "two"} {
			if err := write(t, s, strings.Repeat("x", 10_000)); !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("got %v", err)
			}
			disk.Free()
			must(t, write(t, s, body))
			disk.Fill()
		}
		if got := files(t, dir); len(got) != 2 || !strings.HasSuffix(got[0], ": one\n") || !strings.HasSuffix(got[1], ": two\n") {
			t.Errorf("got %q", got)
		}
	})
}

// fullDisk writes half of what it is given.
type fullDisk struct{ io.Writer }

func (d fullDisk) Write(p []byte) (int, error) {
	n, _ := d.Writer.Write(p[:len(p)/2])
	return n, syscall.ENOSPC
}

func TestFailedWriteLeavesNoHalfRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir, "")
		must(t, write(t, s, "whole"))
		s.encoder, _ = s.serializer.NewEncoder(fullDisk{s.file})
		if err := write(t, s, "retried"); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("got %v", err)
		}
		must(t, write(t, s, "retried"))
		componenttest.Equal(t, files(t, dir), "946684800000-1: whole\n", "946684800000-2: retried\n")
	})
}

func TestSyncsOnlyBehindADurableChannel(t *testing.T) {
	for _, durable := range []bool{true, false} {
		rig := newRig(t, t.TempDir(), "")
		rig.Durable = durable
		s, _ := componenttest.Open(t, rig, Spec).(*sink)
		must(t, write(t, s, "a"))
		// A device takes writes and refuses a sync.
		device, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		must(t, err)
		s.file.fd = int(device.Fd())
		if err := write(t, s, "b"); errors.Is(err, syscall.EINVAL) != durable {
			t.Errorf("durable %v: got %v", durable, err)
		}
		must(t, s.Close())
		must(t, device.Close())
	}
}

func TestNextStartCutsOffOnlyAnInterruptedWrite(t *testing.T) {
	if err := unix.Setxattr(t.TempDir(), writeMark, nil, 0); errors.Is(err, unix.ENOTSUP) {
		t.Skip("the temporary folder has no extended attributes")
	}
	for name, c := range map[string]struct {
		size    int64
		crashed bool
		want    string
	}{
		"torn":               {9, true, "one\n"},
		"whole":              {14, true, "one\ntwo\nlines\n"},
		"another sink's own": {9, false, "one\ntwo\nl"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.WriteFile(filepath.Join(dir, "z"), []byte("a stranger's"), 0o600))
			s := open(t, dir, "")
			must(t, write(t, s, "one"))
			must(t, write(t, s, "two\nlines"))
			must(t, s.file.Truncate(c.size))
			want := filepath.Base(s.file.Name()) + ": " + c.want
			if c.crashed {
				must(t, s.file.Close())
				s.file = nil
			}
			open(t, dir, "")
			componenttest.Equal(t, files(t, dir), want, "z: a stranger's")
		})
	}
}

func TestEachSchemaGetsItsOwnFile(t *testing.T) {
	dir := t.TempDir()
	typed := func(body, schema string) event.Event {
		return componenttest.Event(body, "flume.avro.schema.literal", schema)
	}
	err := open(t, dir, "sink.serializer = avro_datum").Write(t.Context(),
		[]event.Event{typed("\x02", `"int"`), typed("\x04hi", `"string"`), typed("\x04", `"string"`)})
	if failed, _ := errors.AsType[components.EventErrors](err); len(failed) != 1 || failed[0].Index != 2 || !failed[0].Rejected {
		t.Errorf("got %+v", err)
	}
	if got := files(t, dir); len(got) != 2 || !strings.Contains(got[0], `"int"`) || !strings.Contains(got[1], `"string"`) {
		t.Errorf("got %q", got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	got := componenttest.Diagnose(newRig(t, "out", "sink.pathManager = hourly\nsink.serializer = txet"), Spec)
	for _, want := range []string{`"hourly" is not one of default, rolltime`, `did you mean "text"?`} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	s := open(b, b.TempDir(), "")
	events := slices.Repeat([]event.Event{{Body: make([]byte, 197)}}, 10_000)
	b.ReportAllocs()
	for b.Loop() {
		must(b, s.Write(b.Context(), events))
		if s.file.size > 256<<20 {
			b.StopTimer()
			must(b, s.file.Truncate(0))
			b.StartTimer()
		}
	}
	b.ReportMetric(float64(b.N*len(events))/b.Elapsed().Seconds(), "events/s")
}
