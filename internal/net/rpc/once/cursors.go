package once

import (
	"strconv"
	"strings"

	"flume-agent/flume"
)

const keyPrefix = "hop"

// Unstamped is the cursor of a call that has no stamp, in a slot of its own. It claims nothing. An
// unfinished put without any cursor could not be voided, and nor could the stamped ones beside it.
var Unstamped = flume.Cursor{Key: keyPrefix + "0"}

// cursor returns what a flight's put stores.
func (f *flight) cursor() flume.Cursor {
	var room [64]byte
	return flume.Cursor{Key: keyPrefix + strconv.FormatUint(f.slot.id, 10), Value: string(f.claim.Append(room[:0]))}
}

// slotID returns the id in a cursor's key, and false for a cursor that a source of another type left.
func slotID(c flume.Cursor) (uint64, bool) {
	number, ours := strings.CutPrefix(c.Key, keyPrefix)
	id, err := strconv.ParseUint(number, 10, 63)
	return id, ours && err == nil
}

// restore takes in the stored cursors. Each is true by itself, so it does no harm that one is missing or outdated.
func (m *memory) restore(stored []flume.Cursor) {
	for _, c := range stored {
		id, ours := slotID(c)
		if !ours {
			continue
		}
		m.nextSlot = max(m.nextSlot, id+1)
		if claim, err := decode([]byte(c.Value), fullSlot+maxCallSpans); err == nil {
			s := m.touch(claim.series)
			m.change(s, func() { s.store(slot{id, claim.spans}, claim.lowMark) })
		}
	}
}

// sweepIfDue sweeps once enough slots are gone to pay for going through them all.
func (m *memory) sweepIfDue(cursors flume.Cursors) {
	m.mu.Lock()
	due := m.dropped > 32+m.slots/8
	m.mu.Unlock()
	if due {
		m.sweep(cursors)
	}
}

// sweep has the channels forget every cursor that belongs to no slot.
func (m *memory) sweep(cursors flume.Cursors) {
	live, next := m.liveSlots()
	cursors.Forget(func(c flume.Cursor) bool {
		id, ours := slotID(c)
		return !ours || id < next && !live[id]
	})
}

// liveSlots returns the ids in use, and the one from which later slots get theirs.
func (m *memory) liveSlots() (live map[uint64]bool, next uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	live, m.dropped = make(map[uint64]bool, m.slots), 0
	for _, e := range m.series {
		s := seriesAt(e)
		for _, free := range [...][]slot{s.open, s.full} {
			for _, slot := range free {
				live[slot.id] = true
			}
		}
		for _, f := range s.flights {
			live[f.slot.id] = true
		}
	}
	return live, m.nextSlot
}
