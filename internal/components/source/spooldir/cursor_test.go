package spooldir

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/linkedin/goavro/v2"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

const stateName = ".flumespool/.a1.x.json"

var policies = map[string]string{
	"rename": "", "delete": "deletePolicy = immediate", "marker": "trackingPolicy = tracker_dir",
	"delete with markers": "deletePolicy = immediate\ntrackingPolicy = tracker_dir",
}

// intoFileChannel is spooling with cursors.
func intoFileChannel(t *testing.T, test func(f *fixture)) {
	t.Helper()
	spooling(t, func(f *fixture) {
		f.out.Cursors = &flumetest.Cursors{Keep: true}
		test(f)
	})
}

// byHand is a source whose loops do not run, so that a test decides where it dies.
type byHand struct {
	*source
	f    *fixture
	puts int
}

func (f *fixture) open(keys ...string) *byHand {
	f.pass(time.Second)
	h := &byHand{source: f.build(nil, append([]string{"batchSize = 1"}, keys...)), f: f}
	f.must(h.Open(f.t.Context()))
	return h
}

func (h *byHand) Put(ctx context.Context, batch *flume.Batch) (flume.Receipt, error) {
	if h.puts == 0 {
		batch.Release()
		return nil, context.Canceled
	}
	h.puts--
	return h.f.out.Put(ctx, batch)
}

func (*byHand) Offer(context.Context, *flume.Batch, flume.Call) error { return flume.ErrFull }

// put scans, and makes up to that many puts.
func (h *byHand) put(puts int) *byHand {
	h.scanner.scan()
	for h.puts = puts; h.puts > 0; {
		file, content := h.spool.begin()
		if file == nil {
			break
		}
		_ = h.spool.read(h.f.t.Context(), file, content, h) // Only Put fails it.
	}
	return h
}

func (h *byHand) settle() *byHand { h.f.must(h.spool.settle()); return h }
func (h *byHand) die()            { h.f.must(h.spool.owner.Close()) }

// dieInMarking ends after that many steps of marking a file.
func (h *byHand) dieInMarking(name string, steps int) {
	for _, step := range []func(){
		func() { h.spool.settleFile(h.spool.files[name]) },
		func() { h.f.must(h.spool.save()) },
		func() { h.settle() },
	}[:steps] {
		step()
	}
	h.die()
}

func (f *fixture) read(name string) string {
	text, err := os.ReadFile(f.path(name))
	f.must(err)
	return string(text)
}

func (f *fixture) write(name, text string) { f.must(os.WriteFile(f.path(name), []byte(text), 0o600)) }

func TestCrashAfterAnyPutRepeatsNothing(t *testing.T) {
	var container bytes.Buffer
	records, err := goavro.NewOCFWriter(goavro.OCFConfig{W: &container, Schema: `"int"`})
	expect.NoError(t, err, records.Append([]int32{1, 2}), records.Append([]int32{3}))
	for name, c := range map[string]struct {
		keys, text string
		want       []string
	}{
		"LINE":   {"", "x\nx\nx\n", []string{"x", "x", "x"}},
		"UTF-16": {"", "\xff\xfe1\x00\n\x002\x00\n\x00", []string{"1", "2"}},
		"empty":  {"", "", []string{""}},
		"BLOB":   {"deserializer = BLOB\ndeserializer.maxBlobLength = 2", "12345", []string{"12", "34", "5"}},
		"AVRO":   {"deserializer = AVRO", container.String(), []string{"\x02", "\x04", "\x06"}},
	} {
		for policy, keys := range policies {
			t.Run(name+" "+policy, func(t *testing.T) {
				intoFileChannel(t, func(f *fixture) {
					f.drop("a", c.text)
					f.drop("b", c.text)
					for range 2 * len(c.want) {
						f.open(c.keys, keys).put(1).die()
					}
					f.start(c.keys, keys)
					f.expect(append(c.want, c.want...)...)
					f.expectMetric("FileCompletedCount", 2)
					expect.Equal(t, f.out.Cursors.Stored())
				})
			})
		}
	}
}

func TestPutThatBecomesSafeAfterASave(t *testing.T) {
	intoFileChannel(t, func(f *fixture) {
		f.drop("a", "1\n2\n")
		for i := range mostWaitingSaved * 5 {
			f.write(fmt.Sprint("later", i), "")
		}
		f.out.Hold.Store(true)
		h := f.open().put(1).settle()
		f.out.Cursors.Store(h.spool.cursorAt(h.spool.files["a"], position{Offset: 2}).encode())
		h.die()
		f.open().put(1).die()
		f.expect("1", "2")
	})
}

func TestCrashAroundTheMark(t *testing.T) {
	left := map[string][]string{"rename": {"sub/a.COMPLETED"}, "marker": {".flumespool/sub/a.COMPLETED", "sub/a"}}
	for policy, keys := range policies {
		for steps := range 4 {
			t.Run(fmt.Sprint(policy, steps), func(t *testing.T) {
				intoFileChannel(t, func(f *fixture) {
					const recursive = "recursiveDirectorySearch = true"
					f.append("sub/a", "1\n")
					f.open(keys, recursive).put(9).dieInMarking("sub/a", steps)
					f.start(keys, recursive)
					f.expect("1")
					markers, _ := fs.Glob(os.DirFS(f.dir), ".flumespool/sub/*")
					files, _ := fs.Glob(os.DirFS(f.dir), "sub/*")
					expect.Equal(t, append(markers, files...), left[policy]...)
					if f.rig.Logs.FilterMessageSnippet("gone after a crash").Len() > 0 {
						t.Fatal("a finished file was reported as gone")
					}
				})
			})
		}
	}
}

// The file has the inode, size, time and bytes that it had, and the channel brings back its cursor.
func TestFileThatIsPutBackAfterACrashIsReadAgain(t *testing.T) {
	link := func(f *fixture) { f.must(os.Link(f.path(".kept"), f.path("a"))) }
	for _, c := range []struct {
		policy  string
		steps   int
		putBack func(f *fixture)
	}{
		{"rename", 3, func(f *fixture) { f.rename("a.COMPLETED", "a") }},
		{"marker", 3, func(f *fixture) { f.must(os.Remove(f.path(".flumespool/a.COMPLETED"))) }},
		{"delete", 1, link}, {"delete", 2, link}, {"delete", 3, link},
	} {
		t.Run(fmt.Sprint(c.policy, c.steps), func(t *testing.T) {
			intoFileChannel(t, func(f *fixture) {
				f.drop("a", "1\n")
				f.must(os.Link(f.path("a"), f.path(".kept")))
				h := f.open(policies[c.policy]).put(9)
				stored := f.out.Cursors.Stored()[0]
				h.dieInMarking("a", c.steps)
				f.out.Cursors.Store(stored)
				c.putBack(f)
				f.start(policies[c.policy])
				f.expect("1", "1")
			})
		})
	}
}

func TestScanWhileAMarkerIsHidden(t *testing.T) {
	intoFileChannel(t, func(f *fixture) {
		f.drop("a", "1\n")
		h := f.open(policies["marker"]).put(9)
		h.spool.settleFile(h.spool.files["a"])
		h.put(9).die()
		f.expect("1")
	})
}

func TestNameTooLongToHide(t *testing.T) {
	for policy, keys := range policies {
		t.Run(policy, func(t *testing.T) {
			intoFileChannel(t, func(f *fixture) {
				f.drop(strings.Repeat("a", 255-len(".COMPLETED")), "1\n")
				f.start(keys)
				f.expect("1")
				f.expectMetric("FileCompletedCount", 1)
			})
		})
	}
}

func TestMarkThatCannotGetItsNameIsTakenBack(t *testing.T) {
	intoFileChannel(t, func(f *fixture) {
		f.drop("a", "1\n")
		f.start("fileSuffix = ." + strings.Repeat("x", 255))
		f.expect("1")
		f.expectFiles("a")
		f.expectMetric("StuckFileCount", 1)
		f.kill()
		f.start()
		f.expect()
		f.expectFiles("a.COMPLETED")
	})
}

func TestCursorsFollowFilesThatChangeAroundACrash(t *testing.T) {
	for name, c := range map[string]struct {
		change func(f *fixture)
		rest   []string
	}{
		"renamed":  {func(f *fixture) { f.rename("a", "b") }, []string{"2", "3"}},
		"rotated":  {func(f *fixture) { f.rename("a", "b"); f.drop("a", "1\n2\n4\n") }, []string{"2", "3", "1", "2", "4"}},
		"replaced": {func(f *fixture) { f.drop("a", "1\n2\n3\n") }, []string{"1", "2", "3"}},
		"grown":    {func(f *fixture) { f.append("a", "4\n") }, []string{"2", "3", "4"}},
	} {
		for puts := range 5 {
			t.Run(fmt.Sprint(name, puts), func(t *testing.T) {
				intoFileChannel(t, func(f *fixture) {
					f.drop("a", "1\n2\n3\n")
					h := f.open().put(1)
					c.change(f)
					f.pass(time.Second)
					h.put(puts).die()
					f.start()
					f.expect(append([]string{"1"}, c.rest...)...)
				})
			})
		}
	}
}

func TestFileKeepsItsPositionWhenACursorTakesItsName(t *testing.T) {
	intoFileChannel(t, func(f *fixture) {
		f.drop("a", "1\n2\n")
		h := f.open("consumeOrder = youngest").put(1).settle()
		f.rename("a", "b")
		f.drop("a", "3\n")
		f.pass(time.Second)
		h.put(1).die()
		f.start()
		f.expect("1", "3", "2")
	})
}

func TestStateFileWinsOverCursors(t *testing.T) {
	for name, c := range map[string]struct {
		change func(f *fixture, earlier string)
		want   []string
	}{
		"untouched": {func(*fixture, string) {}, []string{"4"}},
		"deleted":   {func(f *fixture, _ string) { f.must(os.Remove(f.path(stateName))) }, []string{"1", "2", "3", "4"}},
		"emptied":   {func(f *fixture, _ string) { f.write(stateName, "") }, []string{"1", "2", "3", "4"}},
		"restored":  {func(f *fixture, earlier string) { f.write(stateName, earlier) }, []string{"2", "3", "4"}},
		"edited": {func(f *fixture, _ string) {
			f.write(stateName, strings.Replace(f.read(stateName), `"offset":4`, `"offset":2`, 1))
		}, []string{"2", "3", "4"}},
	} {
		t.Run(name, func(t *testing.T) {
			intoFileChannel(t, func(f *fixture) {
				f.drop("a", "1\n2\n3\n4\n")
				h := f.open().put(1).settle()
				earlier := f.read(stateName)
				h.put(1).settle().put(1).die()
				f.expect("1", "2", "3")
				c.change(f, earlier)
				f.start()
				f.expect(c.want...)
			})
		})
	}
}

func TestCursorsOutlastAReload(t *testing.T) {
	intoFileChannel(t, func(f *fixture) {
		f.drop("a", "1\n2\n")
		f.out.Hold.Store(true)
		h := f.open().put(1)
		inFlight := h.spool.cursorAt(h.spool.files["a"], position{Offset: 2}).encode()
		f.must(h.Close(t.Context()))
		next := f.build(h.source, nil)
		f.must(next.Open(t.Context()))
		f.out.Cursors.Store(inFlight)
		f.must(next.spool.owner.Close())
		f.start()
		f.expect("1", "2")
	})
}

func TestVoidOnlyWhatWillBeReadAgain(t *testing.T) {
	for name, c := range map[string]struct {
		change func(f *fixture)
		keys   string
		void   bool
	}{
		"there":                   {func(*fixture) {}, "", true},
		"grown":                   {func(f *fixture) { f.append("a", "3\n") }, "", true},
		"renamed":                 {func(f *fixture) { f.rename("a", "b") }, "", true},
		"after a start that died": {func(f *fixture) { f.open().die(); f.out.Cursors.Voided = false }, "", true},
		"deleted":                 {func(f *fixture) { f.must(os.Remove(f.path("a"))) }, "", false},
		"replaced":                {func(f *fixture) { f.drop("a", "5\n6\n") }, "", false},
		"written over":            {func(f *fixture) { f.write("a", "5\n6\n") }, "", false},
		"ignored":                 {func(*fixture) {}, "ignorePattern = a", false},
		"marked":                  {func(f *fixture) { f.append(".flumespool/a.COMPLETED", "") }, policies["marker"], false},
		"state edited": {func(f *fixture) {
			f.write(stateName, strings.Replace(f.read(stateName), `"offset":2`, `"offset":3`, 1))
		}, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			intoFileChannel(t, func(f *fixture) {
				f.drop("a", "1\n2\n")
				h := f.open().put(1).settle()
				f.out.Cursors.Torn = []flume.Cursor{h.spool.cursorAt(h.spool.files["a"], position{Offset: 4}).encode()}
				h.die()
				c.change(f)
				f.open(c.keys).die()
				expect.Equal(t, []bool{f.out.Cursors.Voided}, c.void)
			})
		})
	}
}

func TestVoidInAFileThatReusesAName(t *testing.T) {
	intoFileChannel(t, func(f *fixture) {
		f.drop("a", "a longer file\n")
		h := f.open().put(9).settle()
		f.drop("a", "2\n")
		f.pass(time.Second)
		f.out.Hold.Store(true)
		h.put(1)
		f.out.Cursors.Torn = []flume.Cursor{h.spool.cursorAt(h.spool.files["a"], position{Offset: 2}).encode()}
		h.die()
		f.open().die()
		expect.Equal(t, []bool{f.out.Cursors.Voided}, true)
	})
}

func TestPositionIsSavedSoonAfterDeliveryEvenInADrain(t *testing.T) {
	spooling(t, func(f *fixture) {
		f.out.Hold.Store(true)
		f.drop("a", "1\n")
		f.start()
		f.expect("1")
		f.halt()
		f.out.Commit()
		f.pass(100 * time.Millisecond)
		f.kill()
		f.start()
		f.expect()
	})
}

// The fixture is what the release before cursors wrote, when it had finished one file and half of another.
func TestEarlierReleasesState(t *testing.T) {
	intoFileChannel(t, func(f *fixture) {
		f.must(os.Mkdir(f.path(".flumespool"), 0o750))
		for i, c := range []struct{ name, text, fixture, inode, as string }{
			{"done", "x\n", "marker.json", "10324531", ".flumespool/done.COMPLETED"},
			{"half", "1\n2\n3\n4\n", "state.json", "10324482", stateName},
		} {
			f.write(c.name, c.text)
			f.must(os.Chtimes(f.path(c.name), time.Time{}, time.Unix(1700000000+int64(i), 0)))
			info, err := os.Stat(f.path(c.name))
			f.must(err)
			saved, err := os.ReadFile("testdata/earlier-release/" + c.fixture)
			f.must(err)
			f.write(c.as, strings.Replace(string(saved), c.inode, fmt.Sprint(versionOf(info).Inode), 1))
		}
		f.open(policies["marker"]).put(1).die()
		f.start(policies["marker"])
		f.expect("3", "4")
	})
}

func FuzzCursor(f *testing.F) {
	seed := cursor{epoch{7, 1}, entry{bookmark: bookmark{Name: "a", Format: "BLOB", Safe: position{1, 2}}, Reading: 3}}.encode()
	f.Add(seed.Key, seed.Value)
	f.Add("1", "\x01\xff")
	f.Fuzz(func(t *testing.T, key, value string) {
		stored := flume.Cursor{Key: key, Value: value}
		saved := state{epoch: epoch{7, 1}}
		saved.extend([]flume.Cursor{stored})
		if c, ok := decodeCursor(stored); len(saved.Files) > 0 && (!ok || c.Lineage != 7 || saved.Files[0] != c.entry) {
			t.Fatalf("%q gave %+v", stored, saved.Files)
		}
	})
}
