package javatime

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// Parse reads a time, which is in zone unless the text names its own. A field
// out of range is an error. SimpleDateFormat ignores text after the last field,
// and Joda refuses it.
func (l *Layout) Parse(text string, zone *time.Location) (time.Time, error) {
	r := reading{joda: l.joda, rest: text, zone: zone}
	for i, p := range l.parts {
		abuts := i+1 < len(l.parts) && l.parts[i+1].field.numeric()
		if at := len(text) - len(r.rest); !r.read(p, abuts) {
			return time.Time{}, fmt.Errorf("the time does not fit %q: expected %q at byte %d", l.pattern, p.text, at)
		}
	}
	if l.joda && r.rest != "" {
		return time.Time{}, fmt.Errorf("the time does not fit %q: text is left over", l.pattern)
	}
	t, ok := r.resolve()
	if !ok {
		return time.Time{}, fmt.Errorf("the time fits %q, but there is no such day", l.pattern)
	}
	return t, nil
}

// reading is the state of one Parse.
type reading struct {
	joda bool
	rest string

	values [fraction + 1]int
	seen   uint32
	// zone is nil once the text has given an offset, in seconds.
	zone   *time.Location
	offset int
}

func (r *reading) set(f field, value int) { r.values[f], r.seen = value, r.seen|1<<f }
func (r *reading) has(f field) bool       { return r.seen&(1<<f) != 0 }

func (r *reading) read(p part, abuts bool) bool {
	if p.field == literal {
		return r.skip(p.text, r.joda)
	}
	if !r.joda && p.field.numeric() {
		r.rest = strings.TrimLeft(r.rest, " \t")
	}
	switch p.field {
	case era:
		return r.skip("AD", true)
	case monthName:
		return r.readName(month, 12, func(n int) string { return time.Month(n).String() })
	case weekdayName:
		return r.readName(weekday, 7, func(n int) string { return time.Weekday(n % 7).String() })
	case halfDay:
		if r.skip("PM", true) {
			r.set(halfDay, 12)
			return true
		}
		return r.skip("AM", true)
	case zoneID:
		return r.readZoneID()
	case zoneName, offsetRFC822, offsetColon, offsetISO:
		ok := r.readOffset()
		if !ok {
			ok = r.readZoneName()
		}
		return ok
	default:
		return r.readNumber(p, abuts)
	}
}

func (r *reading) skip(text string, anyCase bool) bool {
	head := r.rest[:min(len(text), len(r.rest))]
	ok := head == text || anyCase && strings.EqualFold(head, text)
	if ok {
		r.rest = r.rest[len(head):]
	}
	return ok
}

func (r *reading) readName(f field, count int, name func(int) string) bool {
	for n := 1; n <= count; n++ {
		full := name(n)
		if r.rest != "" && r.rest[0] < utf8.RuneSelf && r.rest[0]|0x20 != full[0]|0x20 {
			continue
		}
		found := r.skip(full, true)
		if !found {
			found = r.skip(full[:3], true)
		}
		if found {
			r.set(f, n)
			return true
		}
	}
	return false
}

// digits reads up to limit digits.
func (r *reading) digits(limit int) (n, count int) {
	for ; count < min(limit, len(r.rest)) && r.rest[count]-'0' <= 9; count++ {
		n = n*10 + int(r.rest[count]-'0')
	}
	r.rest = r.rest[count:]
	return n, count
}

var ranges = [...]struct{ low, high, digits int }{
	century: {0, 99, 2}, year: {0, 9999, 9}, weekYearUS: {0, 9999, 9}, weekYearISO: {0, 9999, 9},
	month: {1, 12, 2}, day: {1, 31, 2}, dayOfYear: {1, 366, 3}, weekday: {1, 7, 1},
	weekdayInMonth: {1, 5, 1}, weekInMonth: {1, 6, 1}, weekUS: {1, 53, 2}, weekISO: {1, 53, 2},
	hour0To23: {0, 23, 2}, hour1To24: {1, 24, 2}, hour0To11: {0, 11, 2}, hour1To12: {1, 12, 2},
	minute: {0, 59, 2}, second: {0, 59, 2}, millisecond: {0, 999, 3}, fraction: {0, 999, 0},
}

// readNumber reads a numeric field. One that abuts the next is bounded by its width.
func (r *reading) readNumber(p part, abuts bool) bool {
	const mostDigits = 18
	bounds, limit := ranges[p.field], mostDigits
	switch isYear := bounds.high == 9999; {
	case abuts && (isYear || !r.joda):
		limit = p.width
	case r.joda:
		limit = max(p.width, bounds.digits)
	}
	n, count := r.digits(min(limit, mostDigits))
	switch {
	case count == 0:
		return false
	case p.field == fraction || p.field == millisecond && n > 999 || p.field == millisecond && count > 3 && p.width > 3:
		// SimpleDateFormat takes the microseconds of ss.SSSSSS for milliseconds, which nobody means.
		for ; count < 3; count++ {
			n *= 10
		}
		for ; count > 3; count-- {
			n /= 10
		}
	case count == 2 && (p.isShortYear() || !r.joda && p.width == 1 && p.field == year):
		first := time.Now().Year() - 80
		n = first + (n+100-first%100)%100
	}
	r.set(p.field, n)
	return bounds.low <= n && n <= bounds.high
}

// readOffset reads Z, +08, +0800 or +08:00.
func (r *reading) readOffset() bool {
	sign := 1
	switch {
	case r.skip("Z", false):
		r.zone, r.offset = nil, 0
		return true
	case r.skip("-", false):
		sign = -1
	case !r.skip("+", false):
		return false
	}
	hours, count := r.digits(2)
	if len(r.rest) > 1 && r.rest[1]-'0' <= 9 {
		r.skip(":", false)
	}
	minutes, minuteDigits := r.digits(2)
	r.zone, r.offset = nil, sign*(hours*3600+minutes*60)
	return count > 0 && hours < 24 && minutes < 60 && minuteDigits != 1
}

// readZoneName reads GMT+08:00 or an abbreviation. As in Java, the abbreviations
// of the zone at hand come first, so that CST is China's time in China.
func (r *reading) readZoneName() bool {
	name := r.word(isLetter)
	if name == "GMT" && (strings.HasPrefix(r.rest, "+") || strings.HasPrefix(r.rest, "-")) {
		return r.readOffset()
	}
	if region, ok := jodaRegions[name]; ok && r.joda {
		zone, err := LoadZone(region)
		r.zone = zone
		return err == nil
	}
	if r.zone != nil && !r.joda {
		for _, season := range []time.Month{time.January, time.July} {
			if own, offset := time.Date(time.Now().Year(), season, 1, 0, 0, 0, 0, r.zone).Zone(); own == name {
				r.zone, r.offset = nil, offset
				return true
			}
		}
	}
	hours, ok := abbreviations[name]
	r.zone, r.offset = nil, hours*3600
	return ok
}

func (r *reading) readZoneID() bool {
	zone, err := LoadZone(r.word(func(c byte) bool { return isLetter(c) || strings.IndexByte("0123456789/_+-", c) >= 0 }))
	r.zone = zone
	return err == nil
}

func (r *reading) word(in func(byte) bool) string {
	n := 0
	for n < len(r.rest) && in(r.rest[n]) {
		n++
	}
	word := r.rest[:n]
	r.rest = r.rest[n:]
	return word
}
