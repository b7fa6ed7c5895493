package taildir

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"flume-agent/internal/testing/expect"
)

// rotations runs a test with the rotated names in the group and out of it, and with the agent up and down.
func rotations(t *testing.T, test func(s *stepper, during func(rotate func()))) {
	for name, pattern := range map[string]string{"in the group": "app.log.*", "out of it": "app.log"} {
		t.Run(name+", running", func(t *testing.T) {
			stepped(t, func(s *stepper) { s.start(pattern); test(s, func(rotate func()) { rotate() }) })
		})
		t.Run(name+", down", func(t *testing.T) {
			stepped(t, func(s *stepper) { s.start(pattern); test(s, s.restart) })
		})
	}
}

// interruptions runs a test with its changes made while the file is open, while it is closed, and while the agent is down.
func interruptions(t *testing.T, test func(s *stepper, during func(change func()))) {
	for name, during := range map[string]func(*stepper, func()){
		"open": func(_ *stepper, change func()) { change() },
		"closed": func(s *stepper, change func()) {
			s.locked(func() {
				for _, f := range s.files {
					s.openFiles.close(f)
				}
			})
			change()
		},
		"down": (*stepper).restart,
	} {
		t.Run(name, func(t *testing.T) {
			stepped(t, func(s *stepper) { test(s, func(change func()) { during(s, change) }) })
		})
	}
}

func (s *stepper) lookIfRunning() {
	if !s.closed {
		s.look()
	}
}

func TestRenameKeepsOrderAndRepeatsNothing(t *testing.T) {
	rotations(t, func(s *stepper, during func(func())) {
		s.append("app.log", "1\n")
		s.expect("1")
		during(func() {
			s.append("app.log", "2\n")
			s.rename("app.log", "app.log.1")
			s.append("app.log", "3\n")
		})
		s.expect("2", "3")
		s.expectInTheEnd()
	})
}

func TestCopyTruncateKeepsOrderAndRepeatsNothing(t *testing.T) {
	rotations(t, func(s *stepper, during func(func())) {
		s.append("app.log", "1\n")
		s.expect("1")
		during(func() {
			s.append("app.log", "2\n")
			s.copy("app.log", "app.log.1")
			s.write("app.log", "3, which is longer than all before\n")
		})
		s.expect("2", "3, which is longer than all before")
		s.expectInTheEnd()
		s.expectMetric("FileTruncatedCount", 1)
	})
}

func TestCopySeenBeforeTheTruncation(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "1\n2\n")
		s.start("app.log.*")
		s.expect("1", "2")
		s.append("app.log.1", "1\n")
		s.pass(time.Second)
		s.append("app.log.1", "2\n")
		s.append("app.log", "too late for the copy\n")
		s.pass(time.Second)
		s.write("app.log", "3\n")
		s.expectInTheEnd("too late for the copy", "3")
	})
}

func TestFilesThatStartAlikeAreBothRead(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("a.csv", "id,name\n1,a\n")
		s.start(".*csv")
		s.expect("id,name", "1,a")
		s.append("b.csv", "id,name\n2,b\n")
		s.expect("id,name", "2,b")
		s.copy("a.csv", "c.csv")
		s.expectInTheEnd("id,name", "1,a")
	})
}

func TestNewContentUnderTheSameInodeAndFirstLine(t *testing.T) {
	rotations(t, func(s *stepper, during func(func())) {
		s.append("app.log", "banner\nold\n")
		s.expect("banner", "old")
		during(func() { s.write("app.log", "banner\nnew\nmore\n") })
		s.expect("banner", "new", "more")
	})
}

func TestDepartedFileIsReadUntilQuiet(t *testing.T) {
	for name, depart := range map[string]func(*stepper){
		"deleted": func(s *stepper) { s.remove("app.log") },
		"renamed": func(s *stepper) { s.rename("app.log", "../elsewhere") },
	} {
		t.Run(name, func(t *testing.T) {
			stepped(t, func(s *stepper) {
				writer, err := os.Create(s.path("app.log"))
				s.must(err)
				defer writer.Close()
				s.start("app.log")
				depart(s)
				for _, text := range []string{"1\n", "2", "\n3"} {
					s.pass(quietTime - time.Second)
					_, err = writer.WriteString(text)
					s.must(err)
					s.reload()
				}
				s.pass(quietTime - time.Second)
				s.expect("1", "2")
				s.pass(2 * time.Second)
				s.expect("3")
				s.expectMetric("OpenFileCount", 0)
			})
		})
	}
}

func TestLongerCopyGoesOn(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		s.append("app.log", "1\n")
		s.start("app.log")
		s.expect("1")
		during(func() { s.rsync("app.log", "1\n2\nha") })
		s.expect("2")
		during(func() {
			s.rsync("app.log", "1\n2\nhalf\n")
			s.lookIfRunning()
			s.rsync("app.log", "1\n2\nhalf\n3\n")
		})
		s.expectInTheEnd("half", "3")
		s.expectMetric("LostByteCount", 0)

		s.remove("app.log")
		s.expectInTheEnd()
		s.write("app.log", "1\n2\nhalf\n3\n4\n")
		s.expect("4")
		during(func() { s.rsync("app.log", "1\nanother\nlog\nthat is longer\n") })
		s.expectInTheEnd("1", "another", "log", "that is longer")
	})
}

// On ext4 the copy of the second file gets the inode that the first has just given up.
func TestLongerCopiesOfSeveralFiles(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		s.append("a", "a1\n")
		s.append("b", "b1\n")
		s.start(".*")
		s.expectInTheEnd("a1", "b1")
		during(func() {
			s.rsync("a", "a1\na2\n")
			s.rsync("b", "b1\nb2\n")
		})
		s.expectInTheEnd("a2", "b2")
		s.expectMetric("FileTruncatedCount", 0)
	})
}

func TestClosedFileIsSavedUnderItsNewName(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("a", "1\n")
		s.start(".*", "idleTimeout = 0")
		s.expectInTheEnd("1")
		s.rename("a", "b")
		s.expect()
		s.stop()
		expect.Equal(t, []string{s.read(positionsName)}, s.flumePosition("b", 2))
	})
}

func TestReusedInodeWithTheSameFirstLine(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("a.csv", "id\n1\n")
		s.start(".*csv", "batchSize = 1")
		s.put()
		s.restart(func() {
			s.rename("a.csv", "b.csv")
			s.write("b.csv", "id\n2\n")
		})
		s.expect("id", "id", "2")
		s.expectMetric("LostByteCount", 2)
	})
}

func TestSameTextInANewFileIsSentAgain(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.start(".*csv")
		for _, text := range []string{"id\n", "id\n1\n", "id\n1\n"} {
			s.write("a.csv", text)
			s.must(os.Chtimes(s.path("a.csv"), time.Time{}, time.Now()))
			s.expectInTheEnd(strings.Fields(text)...)
			s.remove("a.csv")
			s.expectInTheEnd()
		}
	})
}

func TestMirrorOfARotatingFolder(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		mirror := func(name, text string, modified int64) {
			s.rsync(name, text)
			s.must(os.Chtimes(s.path(name), time.Time{}, time.Unix(modified, 0)))
		}
		mirror("app.log.1", "a1\na2\n", 1)
		mirror("app.log", "b1\nb2\n", 2)
		s.start("app.log.*")
		s.expectInTheEnd("a1", "a2", "b1", "b2")
		during(func() {
			mirror("app.log", "c1\n", 3)
			mirror("app.log.1", "b1\nb2\n", 2)
			mirror("app.log.2", "a1\na2\n", 1)
		})
		s.expectInTheEnd("c1")
	})
}

func TestRotationWithOnlyAHeaderIsSent(t *testing.T) {
	for _, rotate := range []func(s *stepper, to string){
		func(s *stepper, to string) { s.rename("app.log", to) },
		func(s *stepper, to string) { s.copy("app.log", to); s.write("app.log", "") },
	} {
		stepped(t, func(s *stepper) {
			s.start("app.log.*")
			for i, text := range []string{"id\n1\n", "id\n", "id\n2\n", "id\n"} {
				s.append("app.log", text)
				s.look()
				rotated := fmt.Sprint("app.log.", i)
				rotate(s, rotated)
				s.look()
				s.compress(rotated)
				s.look()
			}
			s.append("app.log", "id\n3\n")
			s.expectInTheEnd("id", "1", "id", "id", "2", "id", "id", "3")
			s.expectMetric("LostByteCount", 0)
		})
	}
}

func TestUnfinishedCopyIsNotTakenForAnEarlierContentWithItsHeader(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "id\nold\n")
		s.start("app.log.*", "batchSize = 1")
		s.expect("id", "old")
		s.write("app.log", "id\nnew\n")
		s.expect("id", "new")
		s.append("app.log.1", "id\nne")
		s.expect()
		s.append("app.log.1", "w\n")
		s.write("app.log", "")
		s.expectInTheEnd()
	})
}

func TestCopyTruncateBeforeTheFirstReadRepeatsNothing(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "old 1\nold 2\n")
		s.start("app.log.*")
		s.locked(func() { s.beginTurn(s.byPath[s.path("app.log")]) })
		s.copy("app.log", "app.log.1")
		s.write("app.log", "new 1\nnew 2\n")
		s.expectInTheEnd("old 1", "old 2", "new 1", "new 2")
	})
}
