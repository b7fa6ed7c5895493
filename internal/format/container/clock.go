package container

import (
	"time"

	"flume-agent/internal/format/isotime"
)

const (
	secondBytes = len("2006-01-02T15:04:05")
	zoneBytes   = len("+07:00")
)

// clock reads RFC 3339 times. It remembers the last second, which the next line mostly repeats.
type clock struct {
	second [secondBytes]byte
	zone   [zoneBytes]byte
	// zoneLength is zero until there is a last second.
	zoneLength int
	millis     int64
}

// read returns the time at the start of text in Unix milliseconds, and what follows it.
func (c *clock) read(text string) (millis int64, rest string, ok bool) {
	if len(text) <= secondBytes {
		return 0, "", false
	}
	end := secondBytes
	if text[end] == '.' {
		end++
		for range 3 {
			millis *= 10
			if end < len(text) && text[end]-'0' <= 9 {
				millis += int64(text[end] - '0')
				end++
			}
		}
		for end < len(text) && text[end]-'0' <= 9 {
			end++
		}
	}
	var zone string
	switch rest = text[end:]; {
	case end == secondBytes+len("."), rest == "":
		return 0, "", false
	case rest[0] == 'Z':
		zone = "Z"
	case len(rest) >= zoneBytes && (rest[0] == '+' || rest[0] == '-'):
		zone = rest[:zoneBytes]
	default:
		return 0, "", false
	}
	if text[:secondBytes] != string(c.second[:]) || zone != string(c.zone[:c.zoneLength]) {
		t, err := isotime.Parse(text[:end+len(zone)], time.UTC)
		if err != nil {
			return 0, "", false
		}
		copy(c.second[:], text)
		c.zoneLength, c.millis = copy(c.zone[:], zone), t.Unix()*1000
	}
	return c.millis + millis, rest[len(zone):], true
}
