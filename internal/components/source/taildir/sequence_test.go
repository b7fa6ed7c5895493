package taildir

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/internal/testing/expect"
)

// startOnPod starts to read a pod's log through its link.
func (s *stepper) startOnPod(text string, keys ...string) {
	s.append(podLog, text)
	s.link(podLog, podLink)
	s.start(".*log", append(keys, asContainer)...)
}

// rotatePod makes the nth rotation as kubelet does, which first compresses the one before.
func (s *stepper) rotatePod(n int, text string) {
	rotated := func(n int) string { return fmt.Sprint(podLog, ".20261225-10000", n) }
	if n > 1 {
		s.gzip(rotated(n-1)+".tmp", s.read(rotated(n-1)))
		s.rename(rotated(n-1)+".tmp", rotated(n-1)+".gz")
		s.remove(rotated(n - 1))
	}
	s.rename(podLog, rotated(n))
	s.append(podLog, text)
}

func TestEventsStraddleRotations(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		s.startOnPod(cri("2trace\n", "1a", "2 at 1\n"), stackTraces)
		s.expect()
		during(func() {
			s.rotatePod(1, cri("1b", "2 at 2\n"))
			s.rotatePod(2, "")
			s.rotatePod(3, cri("1c"))
			s.rotatePod(4, cri("2 at 3\n", "1d\n"))
		})
		s.pass(time.Second / 2)
		s.expectInTheEnd("abcd", "trace\n at 1\n at 2\n at 3")
		s.expectMetric("LostByteCount", 0)
		expect.Equal(t, []int{len(s.files)}, 1)
	})
}

func TestPartialLineWaitsForARotationThatIsStillEmpty(t *testing.T) {
	for wait, want := range map[time.Duration][]string{30 * time.Second: {"ab"}, 70 * time.Second: {"a", "b"}} {
		interruptions(t, func(s *stepper, during func(func())) {
			s.startOnPod(cri("1a"), "idleTimeout = 60000")
			s.expect()
			during(func() { s.rotatePod(1, "") })
			s.pass(wait)
			s.append(podLog, cri("1b\n"))
			s.expectInTheEnd(want...)
		})
	}
}

func TestWriteToARotatedFileJustAfterTheNextHasBegun(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.startOnPod(cri("1a\n"))
		s.expect("a")
		s.rotatePod(1, cri("1c\n"))
		s.pass(settleTime / 2)
		s.append(podLog+".20261225-100001", cri("1b"))
		s.expectInTheEnd("bc")
	})
}

func TestContainerThatWasRotatedBeforeItWasSeen(t *testing.T) {
	for _, live := range []string{"", cri("1d\n")} {
		for _, skip := range []bool{false, true} {
			stepped(t, func(s *stepper) {
				s.append(podLog, cri("1a\n", "1b"))
				s.rotatePod(1, cri("1c\n"))
				s.rotatePod(2, "")
				s.startOnPod(live, fmt.Sprint("skipToEnd = ", skip))
				s.restart(func() { s.append(podLog, cri("1e\n")) })
				s.pass(time.Second)
				switch {
				case skip:
					s.expect("e")
				case live == "":
					s.expect("a", "bc", "e")
				default:
					s.expect("a", "bc", "d", "e")
				}
			})
		}
	}
}

func TestRestartedContainerDoesNotContinueALine(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		s.startOnPod(cri("1a\n"), "idleTimeout = 5000")
		s.expect("a")
		during(func() {
			next := filepath.Dir(podLog) + "/1.log"
			s.append(podLog, cri("1last words"))
			s.append(next, cri("1b\n"))
			s.link(next, "web-5d9_shop_api-0b.log")
			s.remove(podLink)
		})
		s.expectInTheEnd("last words", "b")
	})
}

func TestPodThatIsRemovedWithItsFolder(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		s.append("../pods/another/pod", "")
		s.startOnPod(cri("1a\n", "1b"))
		s.expect("a")
		during(func() {
			s.remove(podLink)
			s.must(os.RemoveAll(s.path(filepath.Dir(filepath.Dir(podLog)))))
		})
		s.pass(3 * quietTime)
		if len(s.out.Events()) > 1 {
			s.expect("b") // The file was still open.
		} else {
			s.expectMetric("LostByteCount", float64(len(cri("1b"))))
		}
		expect.Equal(t, []int{len(s.files), len(s.absent.awaited)}, 0, 0)
	})
}

func TestRotationsThatAreLeftWhenThePatternChanges(t *testing.T) {
	const links, folders = ".*log", "../pods/*/*/.*"
	for _, patterns := range [][2]string{{links, folders + "log"}, {folders, links}} {
		for puts := range 5 {
			for _, safe := range []bool{true, false} {
				stepped(t, func(s *stepper) {
					s.append(podLog, cri("1a\n", "1b\n", "1c\n"))
					s.link(podLog, podLink)
					s.start(patterns[0], asContainer, "batchSize = 1")
					s.put()
					s.rotatePod(1, cri("1d\n", "1e\n"))
					s.look()
					time.Sleep(time.Second)
					s.out.Hold.Store(!safe)
					for range puts {
						s.put()
					}
					s.stop()
					s.out.Abandon()
					s.out.Hold.Store(false)
					s.seen = len(s.out.Events())
					s.rotatePod(2, cri("1f\n"))
					s.start(patterns[1], asContainer)
					all := []string{"b", "c", "d", "e", "f"}
					if safe {
						all = all[s.seen-1:]
					}
					s.expectInTheEnd(all...)
					s.restart(func() { s.rotatePod(3, cri("1g\n")) })
					s.expectInTheEnd("g")
				})
			}
		}
	}
}

func TestInheritedTextOutlastsAChangeOfThePattern(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.startOnPod(cri("1a\n", "1b"))
		s.expect("a")
		s.rotatePod(1, cri("1c\n"))
		s.expect()
		time.Sleep(time.Second)
		synctest.Wait()
		d, _ := s.next()
		d.batch.Release() // The channel is full.
		s.stop()
		s.start("../pods/*/*/.*log", asContainer)
		s.expectInTheEnd("bc")
	})
}

func TestCompressedRotationIsNotLostWhenAReloadChangesThePattern(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.startOnPod(cri("1a\n", "1b"))
		s.expect("a")
		s.rotatePod(1, cri("1c\n"))
		s.rotatePod(2, cri("1d\n"))
		s.look()
		s.config = s.keys("../pods/*/*/.*log", asContainer)
		s.reload()
		s.expectInTheEnd("bc", "d")
		s.expectMetric("LostByteCount", 0)
	})
}

func TestRuntimeThatIsSlowToOpenTheNextFile(t *testing.T) {
	const rotated = podLog + ".20261225-100001"
	for _, compressed := range []bool{false, true} {
		interruptions(t, func(s *stepper, during func(func())) {
			s.startOnPod(cri("1a\n"))
			s.expect("a")
			s.rename(podLog, rotated)
			s.pass(3 * quietTime)
			during(func() {
				s.append(rotated, cri("1b\n", "1c"))
				s.append(podLog, cri("1d\n"))
				if compressed {
					s.rotatePod(2, "")
				}
			})
			s.pass(3 * quietTime)
			s.expect("b", "cd")
		})
	}
}

func TestEmptyLogKeepsItsRotationsRemembered(t *testing.T) {
	for _, limit := range []string{"maxAbsentFiles = 0", "absentTimeout = 1000"} {
		stepped(t, func(s *stepper) {
			s.startOnPod(cri("1a\n"), limit)
			s.rotatePod(1, "")
			s.expectInTheEnd("a")
			time.Sleep(time.Hour)
			s.restart(func() { s.append(podLog, cri("1b\n")) })
			s.expectInTheEnd("b")
			s.must(s.save())
			expect.Equal(t, []int{len(s.absent.all)}, 0)
		})
	}
}

func TestRotationsThatAreReadAgainKeepTheirOrder(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.out.Hold.Store(true)
		s.startOnPod(cri("1a\n", "1b\n"), stackTraces, "multiline.timeout = 4000")
		s.rotatePod(1, cri("1 at\n", "1c\n"))
		s.pass(time.Second)
		s.expect("a", "b\n at")
		s.restart(s.out.Abandon)
		s.pass(time.Second)
		s.expect("a", "b\n at")
	})
}
