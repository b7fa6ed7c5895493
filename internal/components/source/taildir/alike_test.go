package taildir

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/internal/testing/expect"
)

const heartbeat = "still alive"

func (s *stepper) beat(name string, times int) {
	s.append(name, strings.Repeat(heartbeat+"\n", times))
	s.touchNow(name)
}

// touchNow gives a file a time of its own, since a test's writes fall within one tick of the file system's clock.
func (s *stepper) touchNow(name string) {
	time.Sleep(time.Second)
	s.must(os.Chtimes(s.path(name), time.Time{}, time.Now()))
}

func (s *stepper) expectBeats(times int) {
	s.tb.Helper()
	s.pass(2 * longestHold)
	got := s.news()
	if len(got) != times {
		s.tb.Fatalf("got %d lines, want %d", len(got), times)
	}
	expect.Equal(s.tb, slices.Compact(got), heartbeat)
	s.expectMetric("LagBytes", 0)
}

func TestIdenticalLinesSurviveCompressingRotations(t *testing.T) {
	const rotations, each = 6, 100
	for _, delay := range []int{0, 1} {
		for _, atOnce := range []int{1, 2, 3} {
			t.Run(fmt.Sprintf("%d left plain, %d at once", delay, atOnce), func(t *testing.T) {
				interruptions(t, func(s *stepper, during func(func())) {
					s.beat("app.log", each)
					s.start("app.*")
					for first := 0; first < rotations; first += atOnce {
						s.catchUp()
						during(func() {
							for i := first; i < first+atOnce; i++ {
								s.rename("app.log", fmt.Sprint("app.log.", i))
								s.beat("app.log", each)
								if i >= delay {
									s.compress(fmt.Sprint("app.log.", i-delay))
								}
							}
						})
					}
					s.expectBeats((rotations + 1) * each)
				})
			})
		}
	}
}

func TestIdenticalLinesAreNotTakenForAFileThatWasDeleted(t *testing.T) {
	for _, names := range [][2]string{
		{"app.log", "app.log"}, {"app.log.1", "app.log.1.gz"}, {"app.log.1.gz", "app.log"}, {"app.log.1.gz", "app.log.1.gz"},
	} {
		t.Run(names[0]+" and later "+names[1], func(t *testing.T) {
			interruptions(t, func(s *stepper, during func(func())) {
				create := func(name string, times int) {
					plain := strings.TrimSuffix(name, gzipExtension)
					if s.beat(plain, times); plain != name {
						s.compress(plain)
					}
				}
				create(names[0], 100)
				s.start("app.*")
				s.expectBeats(100)
				s.remove(names[0])
				s.pass(3 * quietTime)
				during(func() { create(names[1], 150) })
				s.expectBeats(150)
			})
		})
	}
}

func TestLogThatReadsLikeADeletedArchiveIsRead(t *testing.T) {
	for _, later := range []bool{false, true} {
		t.Run(fmt.Sprint("later=", later), func(t *testing.T) {
			interruptions(t, func(s *stepper, during func(func())) {
				s.gzip("job.log.4.gz", "started\ndone\n")
				s.start("job.*")
				s.expectInTheEnd("started", "done")
				if later {
					s.remove("job.log.4.gz")
					s.pass(3 * quietTime)
				}
				during(func() {
					s.write("job.log", "started\ndone\n")
					s.touchNow("job.log")
					s.must(os.RemoveAll(s.path("job.log.4.gz")))
				})
				s.expectInTheEnd("started", "done")
			})
		})
	}
}

// logrotate keeps three rotations, and compresses the one with the number packed.
func (s *stepper) logrotate(truncate bool, packed int) {
	name := func(n int) string { return fmt.Sprint("app.log.", n) }
	for _, extension := range []string{"", gzipExtension} {
		s.must(os.RemoveAll(s.path(name(3) + extension)))
		for n := 2; n > 0; n-- {
			_ = os.Rename(s.path(name(n)+extension), s.path(name(n+1)+extension)) // It may not exist.
		}
	}
	if truncate {
		s.copy("app.log", name(1))
		s.touchNow(name(1))
	} else {
		s.rename("app.log", name(1))
	}
	s.write("app.log", "")
	s.touchNow("app.log")
	if info, err := os.Stat(s.path(name(packed))); err == nil {
		s.compress(name(packed))
		s.must(os.Chtimes(s.path(name(packed)+gzipExtension), time.Time{}, info.ModTime()))
	}
}

func TestJobThatLogsTheSameEveryDay(t *testing.T) {
	for kind, lines := range map[string][]string{"one line": slices.Repeat([]string{heartbeat}, 200), "many lines": numberedLines(0, 50)} {
		for _, pattern := range []string{"app.*", "app.log"} {
			for _, truncate := range []bool{false, true} {
				for _, packed := range []int{1, 2, 4} {
					t.Run(fmt.Sprint(kind, " ", pattern, " truncate=", truncate, " packed=", packed), func(t *testing.T) {
						interruptions(t, func(s *stepper, during func(func())) {
							s.start(pattern)
							for range 7 {
								during(func() { s.append("app.log", strings.Join(lines, "\n")+"\n"); s.touchNow("app.log") })
								s.expectInTheEnd(lines...)
								during(func() { s.logrotate(truncate, packed) })
								s.expectInTheEnd()
							}
						})
					})
				}
			}
		}
	}
}
