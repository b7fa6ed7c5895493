package taildir

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

const positionsName = "../positions.json"

func (s *stepper) flumePosition(name string, pos int) string {
	return fmt.Sprintf(`[{"inode":%d,"pos":%d,"file":%q}]`, s.inode(name), pos, s.path(name))
}

func TestFlumesPositionFile(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "old\nnew\n")
		s.write(positionsName, byteOrderMark+s.flumePosition("app.log", 4)+"\r\n")
		s.start("app.log")
		s.expect("new")
		s.stop()
		expect.Equal(t, []string{s.read(positionsName)}, s.flumePosition("app.log", 8))
	})
}

func TestPositionFileHasTheLastWord(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "1\n2\n")
		s.start("app.log")
		s.expect("1", "2")
		s.restart(func() { s.write(positionsName, s.flumePosition("app.log", 2)) })
		s.expect("2")
		s.restart(func() { s.write(positionsName, s.flumePosition("app.log", 99)) })
		s.expect("1", "2")
		s.restart(func() { s.remove(positionsName) })
		s.expect("1", "2")
	})
}

func TestCrashDuringASaveSkipsNothing(t *testing.T) {
	for _, unwritten := range []string{positionsName, positionsName + marksSuffix} {
		stepped(t, func(s *stepper) {
			s.append("app.log", "")
			s.start("app.log")
			s.expect()
			s.must(s.save())
			s.append("app.log", "old\n")
			s.expect("old")

			s.rename(unwritten, "../aside")
			s.must(os.Mkdir(s.path(unwritten), 0o750))
			if s.save() == nil {
				t.Fatal("the save replaced a folder")
			}
			s.kill()
			s.remove(unwritten)
			s.rename("../aside", unwritten)

			s.write("app.log", "after a truncation\n")
			s.succeed(nil)
			s.expect("after a truncation")
			s.restart(func() { s.remove(positionsName) })
			s.expect("after a truncation")
		})
	}
}

func TestDamagedPositionFileIsKeptAndSkipsNothing(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "1\n")
		s.write(positionsName, `[{"inode":`)
		s.start("app.log", "skipToEnd = true")
		s.expect("1")
		s.expectLog("damaged state file")
		expect.Equal(t, []string{s.read(positionsName + damagedSuffix)}, `[{"inode":`)
	})
}

func TestLaterFormatIsRefused(t *testing.T) {
	logs := newFolder(t)
	logs.write(positionsName+marksSuffix, `{"version":2}`)
	source := flumetest.Build(t, flumetest.NewRig(t, logs.keys("app.log")), Spec)
	if err := source.Open(t.Context()); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Fatal(err)
	}
}

func TestSkipToEndIsForAGroupsFirstStart(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("a.log", "old\n")
		s.gzip("z.log.gz", "old\n")
		s.start(".*log.*", "skipToEnd = true")
		s.append("a.log", "1\n")
		s.append("b.log", "2\n")
		s.expect("1", "2")
		s.restart(func() {
			for i, text := range []string{"3\n", "4\n"} {
				s.rename("a.log", fmt.Sprint("a.log.", i))
				s.append("a.log", text)
			}
			s.append("c.log", "5\n")
		})
		s.expectInTheEnd("3", "4", "5")

		oneGroup := s.config
		twoGroups := strings.Replace(oneGroup, "filegroups = g", "filegroups = g h\nfilegroups.h = "+s.path("h"), 1)
		s.append("h", "old\n")
		s.config = twoGroups
		s.reload()
		s.expect()
		s.restart(func() { s.config = oneGroup })
		s.restart(func() { s.config = twoGroups; s.remove("h"); s.append("h", "6\n") })
		s.expect("6")
	})
}

func TestSkipToEndAfterAFirstStartWithoutFiles(t *testing.T) {
	logs := newFolder(t)
	keys := logs.keys("app.log", "skipToEnd = true")
	first, _ := flumetest.Build(t, flumetest.NewRig(t, keys), Spec).(*source)
	logs.must(first.Open(t.Context()))
	logs.must(errors.Join(first.watcher.close(), first.tailer.keeper.lock.Close())) // A crash.
	logs.append("app.log", "1\n")
	expect.Equal(t, flumetest.Bodies(run(t, keys).Await(t, 1)), "1")
}

func TestSkipToEndSkipsNothingAfterFlume(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.write(positionsName, "[]")
		s.append("app.log", "1\n")
		s.start("app.log", "skipToEnd = true")
		s.expect("1")
	})
}

// The fixture is what the release before gzip and UTF-16 support saved, with link.log a symbolic link.
func TestEarlierReleasesState(t *testing.T) {
	stepped(t, func(s *stepper) {
		const fixture = "testdata/earlier-release"
		s.must(os.CopyFS(s.path(".."), os.DirFS(fixture)))
		s.rename("link.log", "../0.log")
		s.must(os.Symlink("../0.log", s.path("link.log")))
		var positions []position
		s.must(json.Unmarshal([]byte(s.read(positionsName)), &positions))
		moves := []string{"/var/logs", s.dir}
		for _, p := range positions {
			moves = append(moves, fmt.Sprintf(`"inode":%d,`, p.Inode), fmt.Sprintf(`"inode":%d,`, s.inode(filepath.Base(p.File))))
		}
		for _, name := range []string{positionsName, positionsName + marksSuffix} {
			s.write(name, strings.NewReplacer(moves...).Replace(s.read(name)))
		}
		s.append("app.log", "three\n")
		s.append("wide.log", "b\x00\n\x00")
		s.append("link.log", "before the rotation\n")
		s.rename("../0.log", "../0.log.1")
		s.append("../0.log", "after it\n")
		s.append("new.log", "new\n")
		s.start(".*", "skipToEnd = true")
		s.expectInTheEnd("three", "b", "before the rotation", "after it", "new")
		s.restart(func() {})
		s.expectInTheEnd()

		// Flume refuses any other field.
		decoder := json.NewDecoder(strings.NewReader(s.read(positionsName)))
		decoder.DisallowUnknownFields()
		s.must(decoder.Decode(&positions))
	})
}

func TestPositionWaitsForSafety(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "safe\n")
		s.start("app.log")
		s.expect("safe")
		s.out.Hold.Store(true)
		s.append("app.log", "held\n")
		s.expect("held")
		s.restart(func() {})
		s.expect("held")
	})
}

func TestSuccessorTakesOverOpenReceipts(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.out.Hold.Store(true)
		s.append("app.log", "1\n")
		s.start("app.log")
		s.expect("1")
		s.reload()
		s.expect()
		s.out.Commit()
		s.append("app.log", "2\n")
		s.expect("2")
		s.reload()
		s.out.Abandon()
		s.expect("2")
	})
}

func TestOwnStateIsNotTailed(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("../app.log", "1\n")
		s.start("../.*", "idleTimeout = 0")
		s.expect("1")
		s.must(s.save())
		s.expectInTheEnd()
	})
}

// FuzzSavedState starts on any state files, and must then follow a new file.
func FuzzSavedState(f *testing.F) {
	f.Add(`[{"inode":INODE,"pos":2,"file":"FILE"}]`,
		`{"version":1,"files":[{"inode":INODE,"file":"FILE","head":{"offset":2,"length":2},"safe":{"offset":2,"length":2}}]}`)
	f.Add(`[{"inode":INODE,"pos":9223372036854775807,"file":"FILE"},null]`,
		`{"files":[{"inode":INODE,"file":"FILE","safe":{"offset":-9223372036854775808,"length":1}}]}`)
	f.Add(`[{"inode":INODE,"pos":9223372036854775807,"file":"FILE"}]`, ``)
	f.Add(`[{"inode":INODE,"pos":2,"file":"FILE"}]`,
		`{"files":[{"inode":INODE,"file":"FILE","end":{"offset":99,"length":9},"gzip":{},"link":true,"target":"FILE/x"}]}`)
	f.Fuzz(func(t *testing.T, positions, marks string) {
		stepped(t, func(s *stepper) {
			s.append("app.log", "1\n2\n")
			fill := strings.NewReplacer("INODE", fmt.Sprint(s.inode("app.log")), "FILE", s.path("app.log"))
			s.write(positionsName, fill.Replace(positions))
			s.write(positionsName+marksSuffix, fill.Replace(marks))
			built, _ := flumetest.Build(t, flumetest.NewRig(t, s.keys("app.log")), Spec).(*source)
			if s.open(built, nil) != nil {
				t.Skip("a later format")
			}
			s.news()
			s.append("app.log", "3\n")
			s.expect("3")
			s.remove("app.log")
			s.expectInTheEnd()
		})
	})
}
