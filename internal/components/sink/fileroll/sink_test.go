package fileroll

import (
	"errors"
	"fmt"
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

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/serializer"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/testing/expect"
	"flume-agent/internal/testing/smalldisk"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newRig(t testing.TB, dir, keys string) *flumetest.Rig {
	rig := flumetest.NewRig(t, "sink.directory = "+dir+"\n"+keys)
	rig.Types = []flume.Type{serializer.Text, serializer.HeaderAndText, serializer.AvroDatum}
	return rig
}

func open(t testing.TB, dir, keys string) *sink {
	s, _ := flumetest.Open(t, newRig(t, dir, keys), Spec).(*sink)
	return s
}

func write(t *testing.T, s *sink, bodies ...string) error {
	var events []flume.Event
	for _, body := range bodies {
		events = append(events, flumetest.Event(body, "k", "v"))
	}
	return s.Write(t.Context(), events)
}

// files returns "name: contents" for each file.
func files(t *testing.T, dir string) (all []string) {
	entries, err := os.ReadDir(dir)
	expect.NoError(t, err)
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		expect.NoError(t, err)
		all = append(all, entry.Name()+": "+string(text))
	}
	return all
}

func TestRollsByTimeAndMakesNoEmptyFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "new", "folder")
		s := open(t, dir, "sink.pathManager.prefix = app-\nsink.pathManager.extension = txt")
		expect.NoError(t, write(t, s, "a", "b"))
		time.Sleep(29 * time.Second)
		expect.NoError(t, write(t, s, "c"))
		time.Sleep(time.Hour)
		expect.Equal(t, []float64{s.env.Metrics.Value("ConnectionClosedCount")}, 1)
		expect.NoError(t, write(t, s, "d"))
		expect.Equal(t, files(t, dir), "app-946684800000-1.txt: a\nb\nc\n", "app-946684800000-2.txt: d\n")
	})
}

func TestRollTimeNamesNeverOverwrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, keys := t.TempDir(), "sink.pathManager = ROLLTIME\nsink.serializer = header_and_text\nsink.serializer.appendNewline = false"
		expect.NoError(t, write(t, open(t, dir, keys), "a"))
		expect.NoError(t, write(t, open(t, dir, keys), "b"))
		now := time.Now().Format("20060102150405")
		expect.Equal(t, files(t, dir), now+"-1: {k=v} a", now+"-2: {k=v} b")
	})
}

func TestStartsAnotherFileWhenItsOwnIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "out")
		s := open(t, dir, "")
		expect.NoError(t, write(t, s, "a"))
		expect.NoError(t, os.RemoveAll(dir))
		expect.NoError(t, write(t, s, "b"))
		expect.Equal(t, files(t, dir), "946684800000-2: b\n")
		expect.NoError(t, write(t, s, "c"))
		expect.NoError(t, os.RemoveAll(dir))
		time.Sleep(time.Minute)
		expect.Equal(t, []float64{s.env.Metrics.Value("EventLostCount")}, 3)
	})
}

func TestMovedOrFinishedFileIsNoLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, away := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "away")
		s := open(t, dir, "")
		expect.NoError(t, write(t, s, "a"))
		expect.NoError(t, os.Rename(dir, away))
		expect.NoError(t, write(t, s, "b"))
		time.Sleep(time.Minute)
		expect.Equal(t, files(t, away), "946684800000-1: a\nb\n")
		expect.NoError(t, os.RemoveAll(away))
		expect.NoError(t, write(t, s, "c"))
		expect.Equal(t, []float64{s.env.Metrics.Value("EventLostCount")}, 0)
	})
}

func TestFullDiskIsWaitedOut(t *testing.T) {
	smalldisk.Run(t, func(disk smalldisk.Disk) {
		disk.Fill()
		dir := filepath.Join(disk.Dir, "out")
		s := open(t, dir, "")
		for _, body := range []string{"one", "two"} {
			if err := write(t, s, strings.Repeat("x", 10_000)); !strings.Contains(fmt.Sprint(err), syscall.ENOSPC.Error()) {
				t.Fatalf("got %v", err)
			}
			disk.Free()
			expect.NoError(t, write(t, s, body))
			disk.Fill()
		}
		if got := files(t, dir); len(got) != 2 || !strings.HasSuffix(got[0], ": one\n") || !strings.HasSuffix(got[1], ": two\n") {
			t.Errorf("got %q", got)
		}
	})
}

func TestSyncsOnlyBehindADurableChannel(t *testing.T) {
	for _, durable := range []bool{true, false} {
		rig := newRig(t, t.TempDir(), "")
		rig.Durable = durable
		if s, _ := flumetest.Build(t, rig, Spec).(*sink); s.config.FileSystem != dfs.Marked(durable) {
			t.Errorf("durable %v: got %+v", durable, s.config.FileSystem)
		}
	}
}

func TestNextStartCutsOffAnInterruptedWrite(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"foreign", "torn"} {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("one\ntw"), 0o600))
	}
	if err := unix.Setxattr(filepath.Join(dir, "torn"), "user.flume-agent.write", []byte("1 4 8"), 0); errors.Is(err, unix.ENOTSUP) {
		t.Skip("the temporary folder has no extended attributes")
	}
	open(t, dir, "")
	expect.Equal(t, files(t, dir), "foreign: one\ntw", "torn: one\n")
}

// oneEvent is a file channel from which one event is being taken.
type oneEvent struct {
	flume.Queue
	dir string
}

func (q oneEvent) Dir() string        { return q.dir }
func (oneEvent) Ranges() flume.Ranges { return flume.Ranges{{Series: 1, From: 0, To: 1}} }
func (oneEvent) Commit(flume.Ranges)  {}
func (oneEvent) Sync() error          { return nil }

func TestBehindAFileChannelOnlyItsJournalThereDecidesWhatIsCut(t *testing.T) {
	t.Chdir(t.TempDir())
	rig, channel := newRig(t, "out", ""), t.TempDir()
	rig.Durable, rig.Queue = true, oneEvent{dir: channel}
	s, _ := flumetest.Open(t, rig, Spec).(*sink)
	expect.NoError(t, write(t, s, "a"))
	paths, _ := filepath.Glob(s.folder + "/*")
	journal, err := os.ReadFile(channel + "/flume-agent.journals/1.journal")
	expect.NoError(t, err)
	if len(paths) != 1 || !filepath.IsAbs(paths[0]) || !strings.Contains(string(journal), paths[0]) {
		t.Fatalf("the files are %q, and the journal is %.500q", paths, journal)
	}
	if _, err := unix.Getxattr(paths[0], "user.flume-agent.write", nil); err == nil {
		t.Error("the file has a mark")
	}
	expect.Equal(t, []flume.Guarantee{rig.Guarantee}, flume.Guarantee{ExactlyOnce: true})
}

func TestSerializerCanSetAConditionOnTheGuarantee(t *testing.T) {
	rig := newRig(t, t.TempDir(), "sink.serializer = hoarding")
	rig.Types = append(rig.Types, flume.Define(flume.Info{Name: "hoarding"}, func(_ struct{}, env *flume.Env) (flume.Serializer, error) {
		env.Guarantee.Note = "if it flushes"
		return flume.Serializer{NewEncoder: func(io.Writer) (flume.Encoder, error) { return nil, io.EOF }}, nil
	}))
	flumetest.Build(t, rig, Spec)
	expect.Equal(t, []flume.Guarantee{rig.Guarantee}, flume.Guarantee{ExactlyOnce: true, Note: "if it flushes"})
}

func TestSchemasThatAlternateGetAFileEach(t *testing.T) {
	dir := t.TempDir()
	typed := func(body, schema string) flume.Event {
		return flumetest.Event(body, "flume.avro.schema.literal", schema)
	}
	s := open(t, dir, "sink.serializer = avro_datum")
	for range 3 {
		err := s.Write(t.Context(), []flume.Event{
			typed("\x02", `"int"`), typed("\x04hi", `"string"`), typed("\x04", `"int"`), typed("\x04", `"string"`),
		})
		expect.Equal(t, flumetest.Verdicts(t, err), "3 rejected")
	}
	if got := files(t, dir); len(got) != 2 || strings.Count(got[0], "\x04\x04\x02\x04") != 3 || strings.Count(got[1], "\x02\x06\x04hi") != 3 {
		t.Errorf("got %q", got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	got := flumetest.Diagnose(newRig(t, "out", "sink.pathManager = hourly\nsink.serializer = txet"), Spec)
	for _, want := range []string{`"hourly" is not one of default, rolltime`, `did you mean "text"?`} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, size := range []int{1, 100, 10_000} {
		b.Run(fmt.Sprint(size, "events"), func(b *testing.B) {
			dir := b.TempDir()
			s, events := open(b, dir, ""), slices.Repeat([]flume.Event{{Body: make([]byte, 197)}}, size)
			b.ReportAllocs()
			for written := size; b.Loop(); written += size {
				expect.NoError(b, s.Write(b.Context(), events))
				if written%1_000_000 == 0 {
					b.StopTimer()
					paths, _ := filepath.Glob(dir + "/*")
					expect.NoError(b, os.Truncate(paths[len(paths)-1], 0))
					b.StartTimer()
				}
			}
			b.ReportMetric(float64(b.N*size)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
