package javatime

import (
	"cmp"
	"time"
)

// resolve turns the fields that were read into an instant, and reports whether their day exists.
func (r *reading) resolve() (time.Time, bool) {
	v := &r.values
	hour := v[hour0To11] + v[hour1To12]%12 + v[halfDay]
	if r.has(hour0To23) || r.has(hour1To24) {
		hour = v[hour0To23] + v[hour1To24]%24
	}
	date, ok := r.date()
	wall := date.Add(time.Duration(hour*3600+v[minute]*60+v[second])*time.Second +
		time.Duration(v[millisecond]+v[fraction])*time.Millisecond)
	if r.zone == nil {
		return wall.Add(-time.Duration(r.offset) * time.Second), ok
	}
	return r.inZone(wall), ok
}

// date returns midnight, in UTC, of the day that was read.
func (r *reading) date() (time.Time, bool) {
	v := &r.values
	y := 1970
	switch {
	case r.has(century):
		y = v[century]*100 + v[year]%100
	case r.has(year) || r.has(weekYearUS) || r.has(weekYearISO):
		// YYYY-MM-dd is a common slip for yyyy-MM-dd, and is read as what it is meant for.
		y = cmp.Or(v[year], v[weekYearUS], v[weekYearISO])
	case r.joda && (r.has(month) || r.has(day) || r.has(dayOfYear)):
		y = 2000
	}
	midnight := func(m, d int) time.Time { return time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC) }
	m, sinceSunday := cmp.Or(v[month], 1), v[weekday]%7
	switch {
	case r.has(day):
		t := midnight(m, v[day])
		return t, v[day] <= 28 || t.Day() == v[day]
	case r.has(dayOfYear):
		t := midnight(1, v[dayOfYear])
		return t, t.Year() == y
	case r.has(weekISO):
		return midnight(1, 4-weekday.of(midnight(1, 4))+(v[weekISO]-1)*7+cmp.Or(v[weekday], 1)), true
	case r.has(weekUS):
		return midnight(1, 1-int(midnight(1, 1).Weekday())+(v[weekUS]-1)*7+sinceSunday), true
	case r.has(weekInMonth):
		return midnight(m, 1-int(midnight(m, 1).Weekday())+(v[weekInMonth]-1)*7+sinceSunday), true
	case r.has(weekdayInMonth):
		return midnight(m, 1+(sinceSunday+7-int(midnight(m, 1).Weekday()))%7+(v[weekdayInMonth]-1)*7), true
	default:
		return midnight(m, 1), true
	}
}

// inZone returns the instant at which the zone's clocks show wall. Of an hour
// that they repeat, Joda takes the first and SimpleDateFormat the second; one
// that they skip is read by the offset from before.
func (r *reading) inZone(wall time.Time) time.Time {
	by := func(near time.Duration) (t time.Time, exact bool) {
		_, offset := wall.Add(near).In(r.zone).Zone()
		t = wall.Add(-time.Duration(offset) * time.Second).In(r.zone)
		_, actual := t.Zone()
		return t, actual == offset
	}
	before, beforeExact := by(-24 * time.Hour)
	if after, afterExact := by(24 * time.Hour); afterExact && (!beforeExact || !r.joda) {
		return after
	}
	return before
}
