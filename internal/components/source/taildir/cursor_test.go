package taildir

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// intoFileChannel is stepped with cursors.
func intoFileChannel(t *testing.T, test func(s *stepper)) {
	t.Helper()
	stepped(t, func(s *stepper) {
		s.out.Cursors = &flumetest.Cursors{Keep: true}
		test(s)
	})
}

func nothing() {}

// putInFlight makes a put that is not safe yet, and returns its cursor.
func (s *stepper) putInFlight() flume.Cursor {
	s.look()
	d, ok := s.next()
	if !ok {
		s.tb.Fatal("there is nothing to put")
	}
	c := s.cursorFor(d)
	s.out.Hold.Store(true)
	defer s.out.Hold.Store(false)
	receipt, err := s.out.Put(s.tb.Context(), d.batch)
	s.must(err)
	s.delivered(d, receipt)
	return c
}

func TestCrashAfterAnyPutRepeatsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		keys, text string
		want       []string
	}{
		"identical": {"", "x\nx\nx\n", []string{"x", "x", "x"}},
		"multiline": {"multiline.startPattern = ^a\nmultiline.timeout = 0", "a\n1\na\n2\na\n", []string{"a\n1", "a\n2", "a"}},
		"UTF-16":    {"", "\xff\xfe1\x00\n\x002\x00\n\x00", []string{"1", "2"}},
		"gzip":      {"", gzipOf("1\n2\n3\n"), []string{"1", "2", "3"}},
		"split":     {"maxEventSize = 4", "123456789\n", []string{"1234", "5678", "9"}},
	} {
		t.Run(name, func(t *testing.T) {
			intoFileChannel(t, func(s *stepper) {
				s.append("app.log", c.text)
				s.start("app.log", "batchSize = 1", c.keys)
				for range c.want {
					s.put()
					s.crash(nothing)
				}
				s.expect(c.want...)
			})
		})
	}
}

func TestCursorsFindTheirContentAfterARotation(t *testing.T) {
	rotations := map[string]func(s *stepper, to string){
		"rename":       func(s *stepper, to string) { s.rename("app.log", to) },
		"copytruncate": func(s *stepper, to string) { s.copy("app.log", to); s.write("app.log", "") },
		"gzip":         func(s *stepper, to string) { s.rename("app.log", to); s.compress(to) },
	}
	for name, rotate := range rotations {
		for _, pattern := range []string{"app.log", "app.log.*"} {
			t.Run(name+" "+pattern, func(t *testing.T) {
				intoFileChannel(t, func(s *stepper) {
					s.start(pattern, "batchSize = 2")
					s.must(s.save())
					s.append("app.log", "a1\na2\na3\n")
					s.look()
					s.put()
					rotate(s, "app.log.1")
					s.append("app.log", "b1\nb2\n")
					s.expectInTheEnd("a1", "a2", "a3", "b1", "b2")
					s.append("app.log", "b3\nb4\nb5\n")
					s.look()
					s.put()
					s.crash(func() { rotate(s, "app.log.2"); s.append("app.log", "c1\n") })
					s.expectInTheEnd("b3", "b4", "b5", "c1")
				})
			})
		}
	}
}

func TestCursorsFollowALinksTarget(t *testing.T) {
	intoFileChannel(t, func(s *stepper) {
		s.append("../0.log", "1\n2\n3\n")
		s.must(os.Symlink("../0.log", s.path("app.log")))
		s.start("app.log", "batchSize = 2")
		s.put()
		s.crash(func() { s.rename("../0.log", "../0.log.1"); s.append("../0.log", "4\n") })
		s.expect("1", "2", "3", "4")
		s.crash(nothing)
		s.expectInTheEnd()
	})
}

func TestCopyThatLacksTheLastLinesIsKnownAfterACrash(t *testing.T) {
	intoFileChannel(t, func(s *stepper) {
		s.append("app.log", "1\n2\n")
		s.start("app.log.*")
		s.expect("1", "2")
		s.copy("app.log", "app.log.1")
		s.append("app.log", "3\n")
		s.expect("3")
		s.must(s.note())
		s.crash(func() { s.write("app.log", "") })
		s.expectInTheEnd()
	})
}

func TestCursorBeyondTheEndOfACopy(t *testing.T) {
	intoFileChannel(t, func(s *stepper) {
		s.append("app.log", "1\n2\n")
		s.start("app.log.*")
		s.expect("1", "2")
		s.append("app.log", "3\n")
		s.putInFlight()
		s.copy("app.log", "app.log.1")
		s.append("app.log", "4\n")
		inFlight := s.putInFlight()
		s.write("app.log", "")
		s.expect("3", "4")
		s.must(s.save())
		s.crash(func() { s.out.Cursors.Store(inFlight) })
		s.expectInTheEnd()
		s.restart(nothing)
		s.expectInTheEnd()
	})
}

func TestTruncationThatIsFoundInAnotherFilesTurn(t *testing.T) {
	intoFileChannel(t, func(s *stepper) {
		s.append("app.log", "old\n")
		writer, err := os.OpenFile(s.path("app.log"), os.O_WRONLY|os.O_APPEND, 0)
		s.must(err)
		defer writer.Close()
		s.start("app.log.*")
		s.expect("old")
		s.remove("app.log")
		s.append("app.log", "1\n2\n")
		s.expect("1", "2")

		_, err = writer.WriteString("late\n")
		s.must(err)
		time.Sleep(unnoticedPoll)
		synctest.Wait()
		s.copy("app.log", "app.log.1")
		s.write("app.log", "")
		s.put()
		s.must(s.note())
		s.crash(nothing)
		s.expectInTheEnd("late")
	})
}

func TestPutThatBecomesSafeAfterASaveAndAReload(t *testing.T) {
	intoFileChannel(t, func(s *stepper) {
		s.append("app.log", "1\n2\n")
		s.start("app.log", "batchSize = 1")
		first, _ := s.putInFlight(), s.putInFlight()
		s.out.Cursors.Store(first)
		s.reload()
		s.must(s.save())
		s.crash(nothing)
		s.expect("1", "2", "2")
	})
}

func TestCursorsAreForgottenOnceSavedAndHarmlessIfTheyReturn(t *testing.T) {
	intoFileChannel(t, func(s *stepper) {
		s.append("app.log", "1\n")
		s.start("app.log")
		s.expect("1")
		old := s.out.Cursors.Stored()[0]
		s.append("app.log", "2\n")
		s.expect("2")
		s.must(s.save())
		expect.Equal(t, s.out.Cursors.Stored())
		s.crash(func() { s.out.Cursors.Store(old) })
		s.expect()
	})
}

func TestSkipToEndWithCursors(t *testing.T) {
	intoFileChannel(t, func(s *stepper) {
		s.append("app.log", "old\n")
		s.start("app.log", "skipToEnd = true")
		s.must(s.save())
		s.append("app.log", "1\n")
		s.expect("1")
		s.crash(func() { s.append("app.log", "2\n") })
		s.expect("2")
	})
}

func TestPositionFileWinsRightAfterACrash(t *testing.T) {
	state := []string{positionsName, positionsName + marksSuffix}
	for name, c := range map[string]struct {
		change func(s *stepper)
		want   []string
	}{
		"untouched": {func(*stepper) {}, nil},
		"deleted":   {func(s *stepper) { s.remove(positionsName) }, []string{"1", "2", "3"}},
		"emptied":   {func(s *stepper) { s.write(positionsName, "") }, []string{"1", "2", "3"}},
		"edited":    {func(s *stepper) { s.write(positionsName, s.flumePosition("app.log", 2)) }, []string{"2", "3"}},
		"edited to the same text": {func(s *stepper) {
			s.must(os.Chtimes(s.positionFile(), time.Time{}, time.Unix(1, 0)))
		}, []string{"3"}},
		"restored from a snapshot": {func(s *stepper) {
			for _, name := range state {
				s.rename(name+".earlier", name)
			}
		}, []string{"2", "3"}},
	} {
		for _, kept := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", kept), func(t *testing.T) {
				intoFileChannel(t, func(s *stepper) {
					s.out.Cursors.Keep = kept
					s.append("app.log", "1\n")
					s.start("app.log")
					s.expect("1")
					s.must(s.save())
					for _, name := range state {
						s.must(os.Link(s.path(name), s.path(name+".earlier")))
					}
					s.append("app.log", "2\n")
					s.expect("2")
					s.must(s.save())
					s.append("app.log", "3\n")
					s.expect("3")
					if !kept {
						s.must(s.note())
					}
					stale := s.out.Cursors.Stored()
					s.crash(func() { c.change(s) })
					// The old cursors stay void after the next save too.
					s.must(s.save())
					s.crash(func() {
						for _, c := range stale {
							s.out.Cursors.Store(c)
						}
					})
					s.expect(c.want...)
				})
			})
		}
	}
}

// The save that is cut short moves one position out of the absent list, and another into it.
func TestSaveThatIsCutShortRepeatsNothing(t *testing.T) {
	for _, blocked := range []string{newSuffix + ".tmp", nextSuffix + ".tmp", absentSuffix, "", marksSuffix} {
		t.Run(blocked, func(t *testing.T) {
			intoFileChannel(t, func(s *stepper) {
				s.append("app.log", "1\n2\n")
				s.append("b.log", "b\n")
				s.start(".*log")
				s.expect("1", "2", "b")
				s.rename("app.log", "aside")
				s.expectInTheEnd()
				s.must(s.save())
				s.rename("aside", "app.log")
				s.rename("b.log", "b")
				s.expectInTheEnd()

				path := s.positionFile() + blocked
				existed := os.Rename(path, path+".aside") == nil
				s.must(os.MkdirAll(filepath.Join(path, "full"), 0o750))
				if s.save() == nil {
					t.Fatal("the save replaced a folder")
				}
				s.append("app.log", "3\n")
				s.expect("3")
				s.crash(func() {
					s.rename("b", "b.log")
					s.must(os.RemoveAll(path))
					if existed {
						s.must(os.Rename(path+".aside", path))
					}
				})
				s.expectInTheEnd()
			})
		})
	}
}

func TestVoidOnlyWhatWillBeReadAgain(t *testing.T) {
	for name, c := range map[string]struct {
		change func(s *stepper)
		void   bool
	}{
		"there":        {func(*stepper) {}, true},
		"renamed":      {func(s *stepper) { s.rename("app.log", "app.log.1") }, true},
		"copied":       {func(s *stepper) { s.copy("app.log", "app.log.1"); s.write("app.log", "") }, true},
		"compressed":   {func(s *stepper) { s.compress("app.log") }, true},
		"deleted":      {func(s *stepper) { s.remove("app.log") }, false},
		"rewritten":    {func(s *stepper) { s.write("app.log", "1\n2\n4\n") }, false},
		"out of group": {func(s *stepper) { s.config = s.keys("other") }, false},
		"skipped":      {func(s *stepper) { s.write(positionsName, s.flumePosition("app.log", 6)) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			intoFileChannel(t, func(s *stepper) {
				s.append("app.log", "1\n2\n")
				s.start("app.log")
				s.expect("1", "2")
				s.append("app.log", "3\n")
				s.out.Cursors.Torn = []flume.Cursor{s.putInFlight()}
				s.expect("3")
				s.crash(func() { c.change(s) })
				expect.Equal(t, []bool{s.out.Cursors.Voided}, c.void)
				if c.void {
					s.expectInTheEnd("3")
				}
			})
		})
	}
}

func TestAnUnfinishedFirstPutIsFollowedIntoACopy(t *testing.T) {
	intoFileChannel(t, func(s *stepper) {
		s.write("app.log", "")
		s.start("app.log.*")
		s.must(s.save())
		s.append("app.log", "1\n2\n")
		s.out.Cursors.Torn = []flume.Cursor{s.putInFlight()}
		s.expect("1", "2")
		s.crash(func() { s.copy("app.log", "app.log.1"); s.write("app.log", "") })
		expect.Equal(t, []bool{s.out.Cursors.Voided}, true)
		s.expectInTheEnd("1", "2")
	})
}

func TestOnlyNewFilesCostAWrite(t *testing.T) {
	intoFileChannel(t, func(s *stepper) {
		s.start(".*log")
		s.must(s.save())
		for round := range 2 {
			for i := range 50 {
				s.append(fmt.Sprint(i, ".log"), fmt.Sprintln(i, round))
			}
			expect.Equal(t, []int{len(s.news())}, 50)
		}
		expect.Equal(t, []int{strings.Count(s.read(positionsName+journalSuffix), "\n")}, 1)
		s.crash(nothing)
		s.expect()
	})
}

// FuzzCursor starts with any cursor for a known content, and must then deliver a new line.
func FuzzCursor(f *testing.F) {
	f.Add(cursor{puts: 9, after: point{mark: mark{99, 2, 0}}}.encode().Value)
	f.Add(cursor{puts: -1, head: mark{2, 3, 0}}.encode().Value)
	f.Add("\x01\xff")
	f.Fuzz(func(t *testing.T, value string) {
		intoFileChannel(t, func(s *stepper) {
			s.append("app.log", "1\n")
			s.start("app.log")
			s.expect("1")
			s.crash(func() { s.out.Cursors.Store(flume.Cursor{Key: s.out.Cursors.Stored()[0].Key, Value: value}) })
			s.news()
			s.write("app.log", "new\n")
			s.expect("new")
		})
	})
}
