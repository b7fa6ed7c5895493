package javatime

import (
	"strconv"
	"time"
)

// Format writes t, in its own zone, by the pattern.
func (l *Layout) Format(t time.Time) string { return string(l.AppendFormat(make([]byte, 0, 64), t)) }

// AppendFormat is like Format, and appends to dst.
func (l *Layout) AppendFormat(dst []byte, t time.Time) []byte {
	for _, p := range l.parts {
		dst = p.append(dst, t)
	}
	return dst
}

func (p part) append(dst []byte, t time.Time) []byte {
	switch p.field {
	case literal:
		return append(dst, p.text...)
	case era:
		return append(dst, "AD"...)
	case monthName:
		return p.appendName(dst, t.Month().String())
	case weekdayName:
		return p.appendName(dst, t.Weekday().String())
	case halfDay:
		return t.AppendFormat(dst, "PM")
	case zoneName:
		if name, _ := t.Zone(); name != "" && isLetter(name[0]) {
			return append(dst, name...)
		}
		return t.AppendFormat(dst, "GMT-07:00")
	case zoneID:
		return append(dst, t.Location().String()...)
	case offsetRFC822:
		return t.AppendFormat(dst, "-0700")
	case offsetColon:
		return t.AppendFormat(dst, "-07:00")
	case offsetISO:
		return t.AppendFormat(dst, [...]string{1: "Z07", 2: "Z0700", 3: "Z07:00"}[p.width])
	case fraction:
		digits := appendPadded(make([]byte, 0, 16), t.Nanosecond()/1e6, 3)
		for len(digits) < p.width {
			digits = append(digits, '0')
		}
		return append(dst, digits[:p.width]...)
	}
	n := p.field.of(t)
	if p.isShortYear() {
		n %= 100
	}
	return appendPadded(dst, n, p.width)
}

func (p part) isShortYear() bool {
	return p.width == 2 && (p.field == year || p.field == weekYearUS || p.field == weekYearISO)
}

func (p part) appendName(dst []byte, name string) []byte {
	if p.width < 4 {
		name = name[:3]
	}
	return append(dst, name...)
}

func appendPadded(dst []byte, n, width int) []byte {
	digits := strconv.AppendInt(make([]byte, 0, 20), int64(n), 10)
	for range width - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// of returns a numeric field's value.
func (f field) of(t time.Time) int {
	switch f {
	case century:
		return t.Year() / 100
	case year:
		return t.Year()
	case month:
		return int(t.Month())
	case day:
		return t.Day()
	case dayOfYear:
		return t.YearDay()
	case weekday:
		return (int(t.Weekday())+6)%7 + 1
	case weekdayInMonth:
		return (t.Day() + 6) / 7
	case weekInMonth:
		return (t.Day() + 12 - int(t.Weekday())) / 7
	case weekUS:
		return (saturdayOf(t).YearDay() + 6) / 7
	case weekYearUS:
		return saturdayOf(t).Year()
	case weekISO:
		_, week := t.ISOWeek()
		return week
	case weekYearISO:
		weekYear, _ := t.ISOWeek()
		return weekYear
	case hour0To23:
		return t.Hour()
	case hour1To24:
		return (t.Hour()+23)%24 + 1
	case hour0To11:
		return t.Hour() % 12
	case hour1To12:
		return (t.Hour()+11)%12 + 1
	case minute:
		return t.Minute()
	case second:
		return t.Second()
	default:
		return t.Nanosecond() / 1e6
	}
}

// saturdayOf returns the last day of t's US week, which decides the year that the week belongs to.
func saturdayOf(t time.Time) time.Time {
	y, m, d := t.Date()
	return time.Date(y, m, d+int(time.Saturday-t.Weekday()), 0, 0, 0, 0, time.UTC)
}
