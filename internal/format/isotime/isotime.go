// Package isotime reads the spellings of ISO 8601 that logs have.
package isotime

import (
	"errors"
	"time"
)

// Name stands for this format in a config, in place of a date pattern.
const Name = "iso8601"

// The errors leave the text out, since it may be anything that a log held.
var (
	errSpelling = errors.New("the time is not ISO 8601, such as 2026-12-25T10:00:00.5Z")
	errRange    = errors.New("the time names a day, a time of day or a zone that does not exist")
)

// Parse reads a date, a T or a space, and a time of day, whose seconds are optional. They may have a fraction of any
// length after a point or a comma, which is cut to nanoseconds. Then Z, +01, +0100 or +01:00 may follow, also after a
// space; without one, the time is in zone. Letters may be of either case. A leap second is read as the next second.
//
// A time that gives its own offset is returned in UTC.
func Parse(text string, zone *time.Location) (time.Time, error) {
	r := reader{rest: text}
	year := r.number(4)
	month := r.numberAfter('-')
	day := r.numberAfter('-')
	if !r.skip('T') && !r.skip('t') && !r.skip(' ') {
		return time.Time{}, errSpelling
	}
	hour := r.number(2)
	minute := r.numberAfter(':')
	var second, nanos int
	if r.skip(':') {
		second = r.number(2)
		if r.skip('.') || r.skip(',') {
			nanos = r.fraction()
		}
	}
	var offset time.Duration
	offsetExists := true
	if r.rest != "" {
		zone = time.UTC
		offset, offsetExists = r.offset()
	}
	switch {
	case r.failed || r.rest != "":
		return time.Time{}, errSpelling
	case !DayExists(year, month, day) || hour > 23 || minute > 59 || second > 60 || !offsetExists:
		return time.Time{}, errRange
	}
	return time.Date(year, time.Month(month), day, hour, minute, second, nanos, zone).Add(-offset), nil
}

// DayExists reports whether the calendar has a day.
func DayExists(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && day <= daysIn(month, year)
}

func daysIn(month, year int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1]
}

// A reader remembers a failure, so that Parse need check only once.
type reader struct {
	rest   string
	failed bool
}

func (r *reader) skip(c byte) bool {
	if r.rest == "" || r.rest[0] != c {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

func (r *reader) atDigit() bool { return r.rest != "" && r.rest[0]-'0' <= 9 }

func (r *reader) number(digits int) (n int) {
	for range digits {
		if !r.atDigit() {
			r.failed = true
			return 0
		}
		n, r.rest = n*10+int(r.rest[0]-'0'), r.rest[1:]
	}
	return n
}

func (r *reader) numberAfter(separator byte) int {
	if !r.skip(separator) {
		r.failed = true
	}
	return r.number(2)
}

func (r *reader) fraction() int {
	nanos := r.number(1) * 1e8
	for unit := int(1e7); r.atDigit(); unit /= 10 {
		nanos += r.number(1) * unit
	}
	return nanos
}

func (r *reader) offset() (offset time.Duration, exists bool) {
	r.skip(' ')
	unit := time.Minute
	switch {
	case r.skip('Z') || r.skip('z'):
		return 0, true
	case r.skip('-'):
		unit = -unit
	case !r.skip('+'):
		r.failed = true
	}
	hours, minutes := r.number(2), 0
	if r.skip(':') || r.atDigit() {
		minutes = r.number(2)
	}
	return time.Duration(hours*60+minutes) * unit, hours <= 23 && minutes <= 59
}
