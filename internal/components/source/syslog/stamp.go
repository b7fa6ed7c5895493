package syslog

import (
	"strings"
	"time"
)

// calendar reads the timestamps of both RFCs. They are read by hand because
// time.Parse needs a string, and to know where the timestamp ends.
type calendar struct {
	// zone is for timestamps that name none.
	zone *time.Location
	// A timestamp without a year is taken to be between earliest and latest.
	now, earliest, latest time.Time
	year                  int
}

func newCalendar(now time.Time, zone *time.Location) calendar {
	now = now.In(zone)
	return calendar{zone: zone, now: now, year: now.Year(), earliest: now.AddDate(0, -11, 0), latest: now.AddDate(0, 1, 0)}
}

// read returns the time that text starts with, and its length, which is 0 if there is none.
func (c *calendar) read(text []byte) (time.Time, int) {
	s := scanner{rest: text}
	var t time.Time
	if len(text) > 0 && isDigit(text[0]) {
		t = c.rfc5424(&s)
	} else {
		t = c.rfc3164(&s)
	}
	if s.failed {
		return time.Time{}, 0
	}
	return t, len(text) - len(s.rest)
}

// rfc3164 reads "Mar  4 05:06:07".
func (c *calendar) rfc3164(s *scanner) time.Time {
	month := s.month()
	s.expect(' ')
	s.skip(' ')
	day := s.number(1, 2, 31)
	s.expect(' ')
	hour, minute, second := s.clock()
	s.failed = s.failed || day == 0

	in := func(year int) time.Time { return time.Date(year, month, day, hour, minute, second, 0, c.zone) }
	t := in(c.year)
	switch {
	case t.After(c.latest):
		return in(c.year - 1)
	case t.Before(c.earliest):
		return in(c.year + 1)
	}
	return t
}

// rfc5424 reads "2021-03-04T05:06:07.008+09:00", where the fraction and the offset may be left out.
func (c *calendar) rfc5424(s *scanner) time.Time {
	year := s.number(4, 4, 9999)
	s.expect('-')
	month := s.number(2, 2, 12)
	s.expect('-')
	day := s.number(2, 2, 31)
	s.expect('T')
	hour, minute, second := s.clock()
	s.failed = s.failed || month == 0 || day == 0
	nanos := 0
	if s.skip('.') {
		nanos = s.fraction()
	}
	zone := time.UTC
	switch {
	case s.skip('+'):
		minute -= s.offset()
	case s.skip('-'):
		minute += s.offset()
	case !s.skip('Z'):
		zone = c.zone
	}
	return time.Date(year, time.Month(month), day, hour, minute, second, nanos, zone)
}

// scanner consumes text, and remembers whether any of it was not as expected.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) skip(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) expect(c byte) {
	if !s.skip(c) {
		s.failed = true
	}
}

func (s *scanner) number(minDigits, maxDigits, maxValue int) (value int) {
	n := 0
	for ; n < maxDigits && n < len(s.rest) && isDigit(s.rest[n]); n++ {
		value = value*10 + int(s.rest[n]-'0')
	}
	s.rest, s.failed = s.rest[n:], s.failed || n < minDigits || value > maxValue
	return value
}

func (s *scanner) month() time.Month {
	const names = "JanFebMarAprMayJunJulAugSepOctNovDec"
	if len(s.rest) >= 3 {
		if i := strings.Index(names, string(s.rest[:3])); i%3 == 0 {
			s.rest = s.rest[3:]
			return time.Month(i/3 + 1)
		}
	}
	s.failed = true
	return 0
}

func (s *scanner) clock() (hour, minute, second int) {
	hour = s.number(2, 2, 23)
	s.expect(':')
	minute = s.number(2, 2, 59)
	s.expect(':')
	return hour, minute, s.number(2, 2, 60)
}

// fraction returns the digits after a decimal point as nanoseconds.
func (s *scanner) fraction() int {
	before := len(s.rest)
	nanos := s.number(1, 9, 999_999_999)
	for range 9 - (before - len(s.rest)) {
		nanos *= 10
	}
	return nanos
}

// offset returns "hh:mm" or "hhmm" as minutes.
func (s *scanner) offset() int {
	hours := s.number(2, 2, 23)
	s.skip(':')
	return hours*60 + s.number(2, 2, 59)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
