package journald

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"flume-agent/flume"
)

// cursorKey is the key of the source's only flume.Cursor.
const cursorKey = "journal"

// put is the value of a batch's flume.Cursor: the state after the batch, and the count that was saved at the time.
type put struct {
	state
	saved int64
}

func (p put) encode() flume.Cursor {
	fields := []string{p.Origin, p.Run, strconv.FormatInt(p.saved, 10), strconv.FormatInt(p.Entries, 10), string(p.Cursor)}
	return flume.Cursor{Key: cursorKey, Value: strings.Join(fields, " ")}
}

// decodePut returns a put of no lineage for a cursor that is not one.
func decodePut(c flume.Cursor) (p put) {
	if _, err := fmt.Sscan(c.Value, &p.Origin, &p.Run, &p.saved, &p.Entries, &p.Cursor); err != nil || c.Key != cursorKey {
		return put{}
	}
	return p
}

// isExtendedBy reports whether a put is ahead of s, and s is not an earlier save that someone has restored.
func (s state) isExtendedBy(p put) bool {
	return p.lineage == s.lineage && p.saved <= s.Entries && s.Entries < p.Entries
}

// precedes reports whether reading on from s comes to the entries of all the puts.
func (s state) precedes(puts []flume.Cursor) bool {
	return !slices.ContainsFunc(puts, func(c flume.Cursor) bool {
		p := decodePut(c)
		return p.Origin != s.Origin || p.Entries <= s.Entries
	})
}
