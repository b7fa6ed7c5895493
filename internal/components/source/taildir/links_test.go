package taildir

import (
	"fmt"
	"os"
	"testing"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/testing/expect"
)

const linkTarget = "../pods/0.log"

func (s *stepper) link(target, name string) {
	_ = os.Remove(s.path(name)) // It may be new.
	s.must(os.Symlink(s.path(target), s.path(name)))
}

func rotatedTarget(n int) string { return fmt.Sprint(linkTarget, ".20260101-12000", n) }

// rotateAsKubelet compresses the last rotation, and then makes the nth.
func (s *stepper) rotateAsKubelet(n int, text string) {
	s.compress(rotatedTarget(n - 1))
	s.rename(linkTarget, rotatedTarget(n))
	s.append(linkTarget, text)
}

func TestLinkWhoseTargetRotates(t *testing.T) {
	for rotations := 1; rotations <= 4; rotations++ {
		interruptions(t, func(s *stepper, during func(func())) {
			s.append(rotatedTarget(0), "before the first start\n")
			s.append(linkTarget, "first\n")
			s.link(linkTarget, "../chained")
			s.link("../chained", "app.log")
			s.start("app.log", "fileHeader = true")
			s.expect("first")
			for round := range 2 {
				want := []string{fmt.Sprint("last of round ", round)}
				during(func() {
					s.append(linkTarget, want[0]+"\n")
					for i := range rotations {
						n := round*rotations + i + 1
						want = append(want, fmt.Sprint("after rotation ", n))
						s.rotateAsKubelet(n, want[i+1]+"\n")
					}
				})
				s.expect(want...)
				s.expectInTheEnd()
			}
			s.expectMetric("LostByteCount", 0)
			for _, e := range s.out.Events() {
				if path := e.Headers[0].Value; path != s.path("app.log") {
					t.Errorf("%s is from %s", e.Body, path)
				}
			}
		})
	}
}

func TestLinkWhoseTargetIsCopiedAndTruncated(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		s.append(linkTarget, "1\n")
		s.link(linkTarget, "app.log")
		s.start("app.log")
		s.expect("1")
		during(func() {
			s.append(linkTarget, "2\n")
			s.copy(linkTarget, linkTarget+".2")
			s.write(linkTarget+".1", "3\n")
			s.write(linkTarget, "4\n")
		})
		s.expectInTheEnd("2", "3", "4")
	})
}

func TestLinkThatIsPointedElsewhere(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		s.append("../a/monday", "1\n")
		s.link("../a/monday", "app.log")
		s.start("app.log")
		s.expect("1")
		during(func() {
			s.append("../a/monday", "2\n")
			s.append("../b/tuesday", "3\n")
			s.link("../b/tuesday", "app.log")
		})
		s.expectInTheEnd("2", "3")
		during(func() { s.link("../a/monday", "app.log") })
		s.append("app.log", "4\n")
		s.expectInTheEnd("4")
	})
}

func TestFileWithSeveralNamesIsReadOnce(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("monday", "1\n")
		s.link("monday", "current.log")
		s.must(os.Link(s.path("monday"), s.path("twin.log")))
		s.start(".*log")
		s.expect("1")
		s.append("tuesday", "3\n")
		s.append("monday", "2\n")
		s.link("tuesday", "current.log")
		s.expectInTheEnd("2", "3")
	})
}

func TestLinksThatAllLeadNowhereAreNamed(t *testing.T) {
	for others, want := range []int{1, 0} {
		stepped(t, func(s *stepper) {
			s.link("../not mounted/0.log", "app.log")
			if others > 0 {
				s.append("other.log", "")
			}
			s.start(".*log")
			s.pass(3 * time.Second)
			expect.Equal(t, []int{s.rig.Logs.FilterField(zap.String("target", s.path("../not mounted/0.log"))).Len()}, want)
		})
	}
}
