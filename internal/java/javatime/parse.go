package javatime

import (
	"fmt"
	"strings"
	"time"
)

// Parse reads a time, which is in zone unless the text names its own. A field
// out of range is an error. SimpleDateFormat ignores text after the last field,
// and Joda refuses it.
func (l *Layout) Parse(text string, zone *time.Location) (time.Time, error) {
	r := reading{joda: l.joda, rest: text, zone: zone}
	for i := range l.parts {
		p, at, fits := &l.parts[i], len(text)-len(r.rest), true
		if p.field.numeric() {
			fits = r.readNumber(p)
		} else if p.field != literal || len(p.text) > 1 || !r.skipByte(p.text[0]) {
			fits = r.readText(p)
		}
		if !fits {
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

// readText reads a part that is not a number.
func (r *reading) readText(p *part) bool {
	switch p.field {
	case literal:
		return r.skip(p.text, r.joda)
	case era:
		return r.skip("AD", true)
	case monthName:
		return r.readName(month, monthNames)
	case weekdayName:
		return r.readName(weekday, weekdayNames)
	case halfDay:
		if r.skip("PM", true) {
			r.set(halfDay, 12)
			return true
		}
		return r.skip("AM", true)
	case zoneID:
		return r.readZoneID()
	default:
		ok := r.readOffset()
		if !ok {
			ok = r.readZoneName()
		}
		return ok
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

// skipByte is skip for one character, in its exact case.
func (r *reading) skipByte(c byte) bool {
	ok := r.rest != "" && r.rest[0] == c
	if ok {
		r.rest = r.rest[1:]
	}
	return ok
}

var (
	monthNames   = strings.Fields("january february march april may june july august september october november december")
	weekdayNames = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

// readName reads one of names or its first three letters, in any case.
func (r *reading) readName(f field, names []string) bool {
	const short, lower = 3, 0x20
	text := r.rest
	if len(text) < short {
		return false
	}
	for n, name := range names {
		if text[0]|lower != name[0] || text[1]|lower != name[1] || text[2]|lower != name[2] {
			continue
		}
		end := short
		for end < min(len(name), len(text)) && text[end]|lower == name[end] {
			end++
		}
		if end < len(name) {
			end = short
		}
		r.rest = text[end:]
		r.set(f, n+1)
		return true
	}
	return false
}

// digits reads up to limit digits.
func (r *reading) digits(limit int) (n, count int) {
	text := r.rest
	for ; count < len(text) && count < limit && text[count]-'0' <= 9; count++ {
		n = n*10 + int(text[count]-'0')
	}
	r.rest = text[count:]
	return n, count
}

var ranges = [...]struct{ low, high, digits int }{
	century: {0, 99, 2}, year: {0, 9999, 9}, weekYearUS: {0, 9999, 9}, weekYearISO: {0, 9999, 9},
	month: {1, 12, 2}, day: {1, 31, 2}, dayOfYear: {1, 366, 3}, weekday: {1, 7, 1},
	weekdayInMonth: {1, 5, 1}, weekInMonth: {1, 6, 1}, weekUS: {1, 53, 2}, weekISO: {1, 53, 2},
	hour0To23: {0, 23, 2}, hour1To24: {1, 24, 2}, hour0To11: {0, 11, 2}, hour1To12: {1, 12, 2},
	minute: {0, 59, 2}, second: {0, 59, 2}, millisecond: {0, 999, 3}, fraction: {0, 999, 0},
}

// digitLimit returns the limit of part i. A number that abuts the next is bounded by its width.
func (l *Layout) digitLimit(i int) int {
	const mostDigits = 18
	p, abuts := l.parts[i], i+1 < len(l.parts) && l.parts[i+1].field.numeric()
	switch isYear := ranges[p.field].high == 9999; {
	case abuts && (isYear || !l.joda):
		return min(p.width, mostDigits)
	case l.joda:
		return min(max(p.width, ranges[p.field].digits), mostDigits)
	default:
		return mostDigits
	}
}

func (r *reading) readNumber(p *part) bool {
	for r.rest != "" && (r.rest[0] == ' ' || r.rest[0] == '\t') && !r.joda {
		r.rest = r.rest[1:]
	}
	n, count := r.digits(p.limit)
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
	return ranges[p.field].low <= n && n <= ranges[p.field].high
}

// readOffset reads Z, +08, +0800 or +08:00.
func (r *reading) readOffset() bool {
	sign := 1
	switch {
	case r.skipByte('Z'):
		r.zone, r.offset = nil, 0
		return true
	case r.skipByte('-'):
		sign = -1
	case !r.skipByte('+'):
		return false
	}
	hours, count := r.digits(2)
	if len(r.rest) > 1 && r.rest[1]-'0' <= 9 {
		r.skipByte(':')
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
