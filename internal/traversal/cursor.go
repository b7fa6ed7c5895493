package traversal

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"flume-agent/flume"
)

// cursorKey is the key of the source's only flume.Cursor.
const cursorKey = "checkpoint"

// lineage ties cursors to the checkpoint file that they extend. Both ids are random.
type lineage struct {
	// origin lasts until a reset, and run until the source next goes back to the stored checkpoint.
	origin, run string
}

func newID() string { return rand.Text()[:13] }

// put is the value of a batch's flume.Cursor. Within a run, the count of documents so far puts batches in order.
// The batch's marks are in the checkpoint file, as pending ones.
type put struct {
	lineage
	// stored is the count in the checkpoint file at the time of the put, and documents that after the batch.
	stored, documents int64
	cursor            string
}

func (p put) flumeCursor() flume.Cursor {
	fields := []string{p.origin, p.run, strconv.FormatInt(p.stored, 10), strconv.FormatInt(p.documents, 10), p.cursor}
	return flume.Cursor{Key: cursorKey, Value: strings.Join(fields, " ")}
}

func parsePut(c flume.Cursor) (p put, ok bool) {
	fields := strings.SplitN(c.Value, " ", 5)
	if c.Key != cursorKey || len(fields) < 5 || fields[0] == "" {
		return put{}, false
	}
	stored, storedErr := strconv.ParseInt(fields[2], 10, 64)
	documents, countErr := strconv.ParseInt(fields[3], 10, 64)
	return put{lineage{fields[0], fields[1]}, stored, documents, fields[4]}, storedErr == nil && countErr == nil
}

// pendingMark is a mark in doubt that becomes value once that many documents are known to be safe.
func pendingMark(documents int64, value string) string {
	return InDoubt + strconv.FormatInt(documents, 10) + ":" + value
}

// recovered returns the state that a new run starts from: s, moved on by a cursor that
// extends it, and with each pending mark settled or left in doubt. It takes over s's marks.
func (s State) recovered(cursors []flume.Cursor) State {
	for _, c := range cursors {
		if p, ok := parsePut(c); ok && p.lineage == s.lineage && p.stored <= s.Documents && s.Documents < p.documents {
			s.Documents, s.Cursor = p.documents, p.cursor
		}
	}
	s.settle(s.Documents)
	if s.origin == "" {
		s.origin = newID()
	}
	s.run = newID()
	return s
}

// settle gives the pending marks of safe batches their values. Those past the count of documents
// that were sent become plain doubts, since other documents are going to reach their count.
func (s State) settle(sent int64) {
	for key, mark := range s.Marks {
		pending, ok := strings.CutPrefix(mark, InDoubt)
		if !ok {
			continue
		}
		count, value, _ := strings.Cut(pending, ":")
		switch documents, err := strconv.ParseInt(count, 10, 64); {
		// Without a run, an older release has counted on since the mark was written.
		case err != nil || documents > sent || s.run == "":
			s.Marks[key] = InDoubt
		case documents <= s.Documents:
			s.Advance(s.Cursor, []Mark{{Key: key, Value: value}})
		}
	}
}

// precedes reports whether there are puts, and a traversal from s comes to the documents of them all.
func (s State) precedes(puts []flume.Cursor) bool {
	return len(puts) > 0 && !slices.ContainsFunc(puts, func(c flume.Cursor) bool {
		p, ok := parsePut(c)
		return !ok || p.origin != s.origin || p.documents <= s.Documents
	})
}
