package taildir

import (
	"fmt"
	"os"
	"testing"
	"time"
)

func TestFolderThatIsAway(t *testing.T) {
	for _, emptyInItsPlace := range []bool{false, true} {
		interruptions(t, func(s *stepper, during func(func())) {
			s.append("volume/app.log", "1\n")
			s.start("volume/app.log")
			s.expect("1")
			during(func() {
				s.rename("volume", "away")
				if emptyInItsPlace {
					s.must(os.Mkdir(s.path("volume"), 0o750))
				}
			})
			s.expectInTheEnd()
			during(func() {})
			s.expectInTheEnd()
			s.append("away/app.log", "2\n")
			s.must(os.RemoveAll(s.path("volume")))
			s.rename("away", "volume")
			s.expectInTheEnd("2")
			s.expectMetric("LostByteCount", 0)
		})
	}
}

// An unmounted bind mount leaves another, empty folder on the same device.
func TestEmptyMountPointIsNoLoss(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("volume/app.log", "1\n2\n")
		s.start("volume/app.log", "batchSize = 1")
		s.put()
		s.restart(func() { s.rename("volume", "away"); s.must(os.Mkdir(s.path("volume"), 0o750)) })
		s.expectInTheEnd("1")
		s.remove("volume")
		s.rename("away", "volume")
		s.expectInTheEnd("2")
		s.expectMetric("LostByteCount", 0)
	})
}

func TestPatternEditedAndEditedBack(t *testing.T) {
	for _, restart := range []func(*stepper){(*stepper).reload, func(s *stepper) { s.restart(func() {}) }} {
		stepped(t, func(s *stepper) {
			s.append("app.log", "1\n")
			s.start("app.log")
			s.expect("1")
			s.config = s.keys("other.log")
			restart(s)
			s.append("app.log", "2\n")
			s.rename("app.log", "app.log.1")
			s.append("app.log", "3\n")
			restart(s)
			s.expectInTheEnd()
			s.config = s.keys("app.log")
			restart(s)
			s.expect("2", "3")
		})
	}
}

func TestReceiptsOfAnAbsentFileStillCount(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.out.Hold.Store(true)
		s.append("app.log", "1\n")
		s.start("app.log")
		s.expect("1")
		s.config = s.keys("other.log")
		s.reload()
		s.out.Commit()
		s.restart(func() { s.config = s.keys("app.log") })
		s.expect()
	})
}

func TestAbsentPositionsAreBounded(t *testing.T) {
	stepped(t, func(s *stepper) {
		edit := func(pattern string) {
			time.Sleep(time.Second)
			s.restart(func() { s.config = s.keys(pattern, "maxAbsentFiles = 2", "absentTimeout = 60000") })
		}
		s.start("none")
		for i := range 3 {
			s.append(fmt.Sprint(i), fmt.Sprintln(i))
			edit(fmt.Sprint(i))
			s.expect(fmt.Sprint(i))
		}
		edit("none")
		edit(".")
		s.expect("0")
		edit("0")
		time.Sleep(time.Minute)
		edit(".")
		s.expectInTheEnd("1", "2")

		edit("none")
		s.restart(func() { s.remove(positionsName) })
		edit(".")
		s.expectInTheEnd("0", "1", "2")
	})
}
