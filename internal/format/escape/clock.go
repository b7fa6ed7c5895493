package escape

import (
	"cmp"
	"strconv"
	"time"
)

// Clock says how time escapes get their time. Its zero value reads the timestamp header in the local zone.
type Clock struct {
	Zone *time.Location
	// UseNow takes the present time in place of the header.
	UseNow bool
	// RoundUnit is time.Second, time.Minute, time.Hour, or 0 for no rounding.
	// That field of the wall clock is rounded down to a multiple of RoundValue.
	RoundUnit  time.Duration
	RoundValue int
}

const timeLetters = "aAbBcdDeHIjklmMnpsStyYz"

// unitOf returns how often a time letter's text can change, or an hour if that is less often.
func unitOf(letter byte) time.Duration {
	switch letter {
	case 'c', 's', 'S', 't':
		return time.Second
	case 'M':
		return time.Minute
	default:
		return time.Hour
	}
}

// period is one second, minute or hour of the wall clock, by its number. The offset tells apart the two that a change of the clocks makes.
type period struct{ number, offset int64 }

// period returns the span around a time in which all give the same text, if that shows nothing shorter than unit.
func (c *Clock) period(millis int64, unit time.Duration) period {
	_, offset := time.UnixMilli(millis).In(cmp.Or(c.Zone, time.Local)).Zone()
	const day = 24 * 60 * 60 // It keeps the first hours of 1970 above zero in every zone.
	wall, length := day+millis/1000+int64(offset), int64(min(unit, cmp.Or(c.RoundUnit, unit))/time.Second)
	return period{wall / length, int64(offset)}
}

// moment is a rounded time, with its calendar fields worked out once.
type moment struct {
	time.Time
	millis                          int64
	month                           time.Month
	year, day, hour, minute, second int
}

func (c *Clock) moment(millis int64) moment {
	m := moment{Time: c.round(time.UnixMilli(millis).In(cmp.Or(c.Zone, time.Local))), millis: millis}
	m.year, m.month, m.day = m.Date()
	m.hour, m.minute, m.second = m.Clock()
	return m
}

func (c *Clock) round(t time.Time) time.Time {
	if c.RoundUnit == 0 {
		return t
	}
	hour, minute, second := t.Clock()
	step := max(c.RoundValue, 1)
	switch {
	case c.RoundUnit == time.Second:
		second %= step
	case c.RoundUnit == time.Minute:
		second += minute % step * 60
	case hour%step == 0:
		second += minute * 60
	default:
		// The clocks may have changed since that hour.
		year, month, day := t.Date()
		return time.Date(year, month, day, hour-hour%step, 0, 0, 0, t.Location())
	}
	return time.Unix(t.Unix()-int64(second), 0).In(t.Location())
}

func (m *moment) appendLetter(dst []byte, letter byte) []byte {
	switch letter {
	case 'Y':
		return appendPadded(dst, m.year, 4)
	case 'y':
		return appendPadded(dst, m.year%100, 2)
	case 'm':
		return appendPadded(dst, int(m.month), 2)
	case 'n':
		return appendPadded(dst, int(m.month), 1)
	case 'd':
		return appendPadded(dst, m.day, 2)
	case 'e':
		return appendPadded(dst, m.day, 1)
	case 'j':
		return appendPadded(dst, m.YearDay(), 3)
	case 'H':
		return appendPadded(dst, m.hour, 2)
	case 'k':
		return appendPadded(dst, m.hour, 1)
	case 'M':
		return appendPadded(dst, m.minute, 2)
	case 'S':
		return appendPadded(dst, m.second, 2)
	case 's':
		return strconv.AppendInt(dst, m.Unix(), 10)
	case 't':
		return strconv.AppendInt(dst, m.millis, 10)
	default:
		return m.AppendFormat(dst, layouts[letter])
	}
}

var layouts = [128]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'B': "January", 'c': "Mon Jan 2 15:04:05 2006",
	'D': "01/02/06", 'I': "03", 'l': "3", 'p': "PM", 'z': "-0700",
}

func appendPadded(dst []byte, n, width int) []byte {
	for limit := 10; width > 1; width, limit = width-1, limit*10 {
		if 0 <= n && n < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}
