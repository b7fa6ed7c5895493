package journal

import (
	"strconv"
	"strings"
)

// Cursor names an entry, as in "s=SERIES;i=NUMBER;b=BOOT;m=MONOTONIC;t=TIME;x=HASH". systemd calls it
// opaque, so each method has a safe answer for another form.
type Cursor string

func (c Cursor) part(prefix string) string {
	for part := range strings.SplitSeq(string(c), ";") {
		if value, ok := strings.CutPrefix(part, prefix); ok {
			return value
		}
	}
	return ""
}

// Boot returns the id of the boot in which the entry was written, or "".
func (c Cursor) Boot() string { return c.part("b=") }

// SharesSeries reports whether two entries are numbered in one series, so that their order needs no clock.
func (c Cursor) SharesSeries(other Cursor) bool {
	series := c.part("s=")
	return series != "" && series == other.part("s=")
}

// Is reports whether both name one entry. An entry gets another series when journald moves it from /run to /var.
func (c Cursor) Is(other Cursor) bool {
	_, mine, _ := strings.Cut(string(c), ";b=")
	_, theirs, _ := strings.Cut(string(other), ";b=")
	return c == other || mine != "" && mine == theirs && !c.SharesSeries(other)
}

// Follows reports whether it is certain that no entry was written between earlier and c.
func (c Cursor) Follows(earlier Cursor) bool {
	mine, myErr := strconv.ParseUint(c.part("i="), 16, 64)
	theirs, theirErr := strconv.ParseUint(earlier.part("i="), 16, 64)
	return myErr == nil && theirErr == nil && mine == theirs+1 && c.SharesSeries(earlier)
}
