package rolling

import (
	"bytes"
	"encoding/json"
	"errors"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strconv"

	"flume-agent/flume"
)

const (
	journalTitle  = "flume-agent hdfs journal "
	journalHeader = journalTitle + "1\n"
)

// entry is the journal's knowledge of one unfinished file.
type entry struct {
	ID int64 `json:"id"`
	origin
	// Owned says that the file was created. Until then the name may be another writer's.
	Owned bool `json:"owned,omitempty"`
	// Renaming says that the file may have its final name, under which anyone may take it away.
	Renaming bool `json:"renaming,omitempty"`
	write
	// Closed is set once a staged file will not change any more, and Sealed once it has its final name.
	Closed *closed `json:"closed,omitempty"`
	Sealed *sealed `json:"sealed,omitempty"`

	// abandoned says that this run saw the write fail, and so knows that it was the file's last.
	abandoned bool
	// preamble goes before a new file's first write.
	preamble []byte
	// count is the events in a file that this run ends without a failure. Only with it is fileSum the checksum of a staged file.
	count   int64
	fileSum uint32
}

func (e entry) staged() bool { return e.Name.Root == stagingRoot }

// closed is what a staged file holds.
type closed struct {
	Size int64 `json:"size"`
	// Events is 0 if the file had to be mended, and Sum then means nothing.
	Events int64  `json:"events,omitempty"`
	Sum    uint32 `json:"sum,omitempty"`
}

// sealed is a staged file's final name.
type sealed struct {
	Root     string `json:"root"`
	Path     string `json:"path"`
	Uploaded bool   `json:"uploaded,omitempty"`
}

func (s *sealed) location() string { return s.Root + s.Path }

// origin is on an entry's first line only.
type origin struct {
	Name *Name `json:"name,omitempty"`
	// Channel is the folder of the file channel that the events come from, if they do.
	Channel string `json:"channel,omitempty"`
	// InPlace says that the file is local, has its final name, and may be followed by a reader.
	InPlace bool `json:"inPlace,omitempty"`
	// Target is the root and folder that a staged file is for, if that is known.
	Target string `json:"target,omitempty"`
}

// write is the latest batch of a file. It is recorded before it is made, so that it can be cut off exactly, whatever the format.
type write struct {
	Start int64 `json:"start,omitempty"`
	End   int64 `json:"end,omitempty"`
	// Head tells these bytes from another program's.
	Head   []uint32  `json:"head,omitempty"`
	Events eventList `json:"events,omitempty"`
	// Sum is the checksum of all the bytes. Only with it are End and Events final in a file that is written in place.
	Sum  *uint32 `json:"sum,omitempty"`
	Fate fate    `json:"fate,omitempty"`
}

// fate says whether the file or the channel answers for a write's events.
type fate string

const (
	// undecided is a write that is under way, or of which no channel can tell. It is cut off if it is torn.
	undecided fate = ""
	// delivered is a write that is synced.
	delivered fate = "delivered"
	// void is a write whose events are delivered anew, so it is cut off even if it is whole.
	void fate = "void"
	// spared is a write whose events the channel has lost. It stays, even if it is torn.
	spared fate = "spared"
)

// line is one change to a journal.
type line struct {
	entry
	Done      bool      `json:"done,omitempty"`
	Delivered eventList `json:"delivered,omitempty"`
}

// contents is what a journal's lines add up to.
type contents struct {
	entries map[int64]entry
	// delivered is events that are in files, and that the channel may still have after a crash.
	delivered flume.Ranges
}

func (c *contents) apply(l line) {
	c.delivered = append(c.delivered, l.Delivered...)
	if l.Name == nil {
		l.origin = c.entries[l.ID].origin
	}
	if l.Done || l.Name == nil {
		delete(c.entries, l.ID)
	} else {
		c.entries[l.ID] = l.entry
	}
}

func (c *contents) hasStaged() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.entries)), entry.staged)
}

func (c *contents) text() []byte {
	text := []byte(journalHeader)
	for _, e := range c.entries {
		text = append(text, line{entry: e}.text()...)
	}
	if len(c.delivered) > 0 {
		text = append(text, line{Delivered: eventList(c.delivered)}.text()...)
	}
	return text
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(sum uint32, data []byte) uint32 { return crc32.Update(sum, castagnoli, data) }

const checksumField = `,"crc":`

// withChecksum ends a JSON object that lacks its closing brace.
func withChecksum(fields []byte) []byte {
	sum := checksum(0, fields)
	return append(strconv.AppendUint(append(fields, checksumField...), uint64(sum), 10), "}\n"...)
}

func (l line) text() []byte {
	if l.origin == (origin{}) && l.Owned && !l.Renaming && l.Closed == nil && l.Sealed == nil && !l.Done {
		return withChecksum(l.appendWrite(make([]byte, 0, 160)))
	}
	text, _ := json.Marshal(l) // A line holds only strings, numbers and switches.
	return withChecksum(text[:len(text)-1])
}

// appendWrite is json.Marshal, less the closing brace, for the line that tells of a write. A batch makes one for each of its buckets.
func (l *line) appendWrite(text []byte) []byte {
	number := func(before string, n int64) { text = strconv.AppendInt(append(text, before...), n, 10) }
	number(`{"id":`, l.ID)
	text = append(text, `,"owned":true`...)
	if l.Start != 0 {
		number(`,"start":`, l.Start)
	}
	if l.End != 0 {
		number(`,"end":`, l.End)
	}
	if len(l.Head) > 0 {
		number(`,"head":[`, int64(l.Head[0]))
		for _, sum := range l.Head[1:] {
			number(",", int64(sum))
		}
		text = append(text, ']')
	}
	if len(l.Events) > 0 {
		text = l.Events.appendJSON(append(text, `,"events":`...))
	}
	if l.Sum != nil {
		number(`,"sum":`, int64(*l.Sum))
	}
	if l.Fate != undecided {
		text = strconv.AppendQuote(append(text, `,"fate":`...), string(l.Fate))
	}
	if len(l.Delivered) > 0 {
		text = l.Delivered.appendJSON(append(text, `,"delivered":`...))
	}
	return text
}

func parseLine(text []byte) (l line, ok bool) {
	if json.Unmarshal(text, &l) != nil {
		return l, false
	}
	if fields, _, checked := bytes.Cut(text, []byte(checksumField)); checked {
		return l, bytes.Equal(text, withChecksum(slices.Clip(fields)))
	}
	// Earlier releases wrote no checksum and knew no events. After a failed write they recorded only where it began.
	old := entry{ID: l.ID, origin: origin{Name: l.Name}, Owned: l.Owned, write: write{Start: l.Start, End: l.End}}
	if old.Owned && old.Start == old.End {
		old.End, old.Fate = math.MaxInt64, void
	}
	return line{entry: old, Done: l.Done}, true
}

// parseJournal passes over damaged lines. What is left may be out of date, which recovery allows for in any case.
func parseJournal(text []byte) (contents, error) {
	c := contents{entries: map[int64]entry{}}
	if bytes.HasPrefix(text, []byte(journalTitle)) && !bytes.HasPrefix(text, []byte(journalHeader)) {
		return c, errors.New("is not a journal of this version; move it away, and rename the files that it lists by hand")
	}
	for text := range bytes.Lines(text) {
		if l, ok := parseLine(text); ok {
			c.apply(l)
		}
	}
	c.delivered = merged(c.delivered)
	return c, nil
}
