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
	// Real rotations are further apart than a tick of the file system's clock.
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
					s.must(os.Chtimes(s.path("job.log"), time.Time{}, time.Now()))
					s.must(os.RemoveAll(s.path("job.log.4.gz")))
				})
				s.expectInTheEnd("started", "done")
			})
		})
	}
}
