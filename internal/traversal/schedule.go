package traversal

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Schedule is the local hours in which batches may start. The zero value is always.
type Schedule struct{ closed [24]bool }

// UnmarshalText reads hour ranges such as 22-6:12-13. The end is excluded, and 0-0 is the whole day.
func (s *Schedule) UnmarshalText(text []byte) error {
	ranges := strings.FieldsFunc(string(text), func(r rune) bool { return r == ':' || r == ',' })
	for hour := range s.closed {
		s.closed[hour] = len(ranges) > 0
	}
	for _, hours := range ranges {
		first, last, _ := strings.Cut(hours, "-")
		start, startOK := parseHour(first)
		end, endOK := parseHour(last)
		if !startOK || !endOK {
			return fmt.Errorf("%q is not a range of whole hours from 0 to 24; write ranges as in 22-6:12-13", hours)
		}
		if start == end && start != 0 || start == 24 && end == 0 {
			return fmt.Errorf("%q holds no hour, since the end is excluded; 0-0 is the whole day", hours)
		}
		if end <= start {
			end += 24
		}
		for hour := start; hour < end; hour++ {
			s.closed[hour%24] = false
		}
	}
	return nil
}

func parseHour(text string) (int, bool) {
	hour, err := strconv.Atoi(strings.TrimSpace(text))
	return hour, err == nil && hour >= 0 && hour <= 24
}

// allows reports whether a batch may start at t.
func (s Schedule) allows(t time.Time) bool { return !s.closed[t.Hour()] }
