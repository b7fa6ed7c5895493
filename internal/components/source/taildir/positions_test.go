package taildir

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"flume-agent/internal/components/componenttest"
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
		componenttest.Equal(t, []string{s.read(positionsName)}, s.flumePosition("app.log", 8))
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
		componenttest.Equal(t, []string{s.read(positionsName + damagedSuffix)}, `[{"inode":`)
	})
}

func TestLaterFormatIsRefused(t *testing.T) {
	logs := newFolder(t)
	logs.write(positionsName+marksSuffix, `{"version":2}`)
	source := componenttest.Build(t, componenttest.NewRig(t, logs.keys("app.log")), Spec)
	if err := source.Open(t.Context()); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Fatal(err)
	}
}

func TestSkipToEnd(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("a.log", "old\n")
		s.start(".*log", "skipToEnd = true")
		s.append("a.log", "1\n")
		s.append("b.log", "2\n")
		s.expect("1", "2")
		s.restart(func() {
			s.rename("a.log", "a.old")
			s.append("a.log", "after a rotation\n")
			s.append("c.log", "old\n")
		})
		s.expectInTheEnd("after a rotation")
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
	f.Fuzz(func(t *testing.T, positions, marks string) {
		stepped(t, func(s *stepper) {
			s.append("app.log", "1\n2\n")
			fill := strings.NewReplacer("INODE", fmt.Sprint(s.inode("app.log")), "FILE", s.path("app.log"))
			s.write(positionsName, fill.Replace(positions))
			s.write(positionsName+marksSuffix, fill.Replace(marks))
			built, _ := componenttest.Build(t, componenttest.NewRig(t, s.keys("app.log")), Spec).(*source)
			if s.tailer = built.tailer; s.resume(nil) != nil {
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
