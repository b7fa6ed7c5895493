package taildir

import (
	"os"
	"testing"
	"time"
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

func TestLossIsReported(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "1\n2\n3\n")
		s.start("app.log", "batchSize = 1")
		s.put()
		s.write("app.log", "")
		s.expect("1")
		s.expectMetric("LostByteCount", 4)
		s.expectLog("gone before it could be delivered")

		s.out.Hold.Store(true)
		s.append("app.log", "45\n")
		s.expect("45")
		s.restart(func() { s.remove("app.log") })
		s.expect()
		s.expectMetric("LostByteCount", 3)
	})
}

func TestLinks(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("monday", "1\n")
		s.must(os.Symlink("monday", s.path("current.log")))
		s.must(os.Link(s.path("monday"), s.path("twin.log")))
		s.start(".*log")
		s.expect("1")
		s.append("tuesday", "3\n")
		s.append("monday", "2\n")
		s.remove("current.log")
		s.must(os.Symlink("tuesday", s.path("current.log")))
		s.expectInTheEnd("2", "3")
	})
}
