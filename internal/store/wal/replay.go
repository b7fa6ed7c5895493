package wal

import (
	"math/rand/v2"
	"os"

	"go.uber.org/zap"
)

// replay rebuilds the streams from the summary, and the notes in the segments after it.
// Whatever is in doubt ends it early, which leaves older cursors and so repeats events.
func (l *Log) replay(findings []finding, eventsLost bool) {
	data, err := l.readSummary()
	id, through, found, ok := parseSummary(data)
	if !ok {
		if !isDeleted(err) {
			l.report.log.Warn("cannot read the sources' cursors; events may be repeated", zap.String("file", l.summaryPath()), zap.Error(err))
		}
		found = streams{sources: map[string]*source{}}
	}
	l.id, l.streams = id, found
	last, intact := through, ok
	for _, f := range findings {
		if f.number > through {
			intact = intact && f.number == last+1 && f.synced && l.replaySegment(f)
			last = f.number
		}
	}
	if !intact {
		l.id = rand.Uint64() // A commit may be missing, so no put that was made with this log can be voided.
	}
	if eventsLost {
		l.streams.dropCursors()
	}
	l.summarize(last)
	if ok && last == through && !eventsLost {
		l.saved = l.summary
	}
}

// replaySegment checks the events too: a power failure may have stored a note and not all that it leads.
func (l *Log) replaySegment(f finding) (intact bool) {
	if f.version == 1 {
		return true
	}
	in, err := l.fs.Open(f.path, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer in.Close()
	scan := scanner{file: in, key: f.key(), at: firstRecord, end: f.end}
	var payload []byte
	for scan.more() {
		var events interval
		events, payload, intact = scan.nextPayload(payload)
		if !intact || !l.replayRecord(entry{f.key(), events}, payload) {
			return false
		}
	}
	return len(f.damage) == 0
}

func (l *Log) replayRecord(events entry, payload []byte) bool {
	switch open := l.streams.open(); {
	case len(payload) == 0:
	case payload[0]&isNote != 0:
		d := decoder{rest: payload[1:]}
		note, count := d.note()
		if d.failed {
			return false
		}
		l.streams.addNote(note, count)
	case payload[0]&noted != 0:
		if open == nil || open.missing < events.len() {
			return false
		}
		l.streams.addEvents(open, events)
	}
	return true
}
