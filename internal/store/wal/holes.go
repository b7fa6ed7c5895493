package wal

import (
	"slices"
)

// sector is the most that a disk writes whole or not at all.
const sector = 512

// findHole looks for what a power failure leaves when it stores the sectors of an unsynced write out of order:
// a record with a sector of zeros, and nothing to show that a sync ever covered it. It returns where that record starts.
// counted is the events that the checkpoint knows to have been synced.
func findHole(scan scanner, counted int) (start position, found bool) {
	var payload []byte
	for intact := true; intact; {
		if !scan.more() {
			return start, false
		}
		start = scan.at
		_, payload, intact = scan.nextPayload(payload)
	}
	if start.event < counted {
		return start, false
	}
	brokenUntil := scan.end.offset
	for offset := start.offset + 1; ; offset++ {
		var err error
		offset, err = scan.findMagic(offset)
		if err != nil {
			return start, false
		} else if offset >= scan.end.offset {
			break
		}
		var intact bool
		if _, payload, intact = scan.payloadAt(offset, payload); !intact {
			continue
		}
		// A version 1 record does not say which sync it came after.
		if len(payload) == 0 || payload[0]&afterSync != 0 || payload[0]&(timed|isNote) == 0 {
			return start, false
		}
		brokenUntil = min(brokenUntil, offset)
	}
	found = hasZeroSector(&scan, start.offset, brokenUntil)
	return start, found && !scan.unreadable
}

// hasZeroSector also counts the parts of sectors at either end.
func hasZeroSector(scan *scanner, from, to int64) bool {
	for from < to {
		n := int(min(sector-from%sector, to-from))
		p, err := scan.peek(from, n)
		if err != nil {
			return false
		}
		if !slices.ContainsFunc(p[:n], func(b byte) bool { return b != 0 }) {
			return true
		}
		from += int64(n)
	}
	return false
}
