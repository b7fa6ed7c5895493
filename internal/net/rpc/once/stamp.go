// Package once makes a hop between two of our agents exactly once. A sink stamps
// each call with the identities of its events, and a source's Receiver drops
// those that it has. docs/formats/hop.md has the formats.
package once

import (
	"encoding/binary"
	"errors"
	"fmt"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
)

const (
	version = 1
	// confirmedFlag is the only flag.
	confirmedFlag = 1
	// maxCallSpans is the most spans in one call.
	maxCallSpans = 256
)

// Guarantee is that of either end of a hop.
var Guarantee = flume.Guarantee{ExactlyOnce: true, Note: "between flume-agents"}

// Stamp identifies the events of a call. The zero value identifies none.
type Stamp struct {
	series uint64
	// lowMark is a number below which the sender will send no event of the series again.
	lowMark uint64
	spans   spans
	// confirmed says that the sender has been told of [ErrStale], and still wants the call taken.
	confirmed bool
}

// NewStamp returns the stamp of as many of the leading events as one
// call can carry: those that are of one series and in rising order.
func NewStamp(events flume.Ranges, queue flume.Queue) Stamp {
	if len(events) == 0 {
		return Stamp{}
	}
	s := Stamp{series: events[0].Series, lowMark: queue.LowMark(events[0].Series)}
	for _, r := range events[:min(len(events), maxCallSpans)] {
		if r.Series != s.series || r.From < s.spans.end() {
			break
		}
		s.spans = append(s.spans, span{r.From, r.To})
	}
	return s
}

// Len returns the number of events.
func (s Stamp) Len() int { return int(s.spans.count()) }

// Confirmed returns the stamp with which to answer [ErrStale].
func (s Stamp) Confirmed() Stamp {
	s.confirmed = true
	return s
}

// Append appends the stamp's encoding, which for the zero value is empty.
func (s Stamp) Append(dst []byte) []byte {
	if len(s.spans) == 0 {
		return dst
	}
	var flags byte
	if s.confirmed {
		flags = confirmedFlag
	}
	dst = binary.AppendUvarint(binary.BigEndian.AppendUint64(append(dst, version, flags), s.series), s.lowMark)
	var end uint64
	for _, x := range s.spans {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, x.from-end), x.to-x.from)
		end = x.to
	}
	return dst
}

// ParseStamp decodes the stamp of a call, and checks it against the call's number of events.
func ParseStamp(data []byte, events int) (Stamp, error) {
	s, err := decode(data, maxCallSpans)
	switch {
	case err != nil:
		return Stamp{}, err
	case s.spans.count() != uint64(events):
		return Stamp{}, fmt.Errorf("it identifies %d events, and the call has %d", s.spans.count(), events)
	case s.spans[0].from < s.lowMark:
		return Stamp{}, errors.New("its events are below its own low mark")
	}
	return s, nil
}

func decode(data []byte, maxSpans int) (s Stamp, err error) {
	r := wire.NewReader(data, 0)
	if v := r.Byte(); v != version {
		r.Fail(fmt.Errorf("it is of version %d, and this agent knows version %d", v, version))
	}
	s.confirmed = r.Byte()&confirmedFlag != 0
	if series := r.Take(8); series != nil {
		s.series = binary.BigEndian.Uint64(series)
	}
	s.lowMark = r.Uvarint()
	for more := true; more; more = r.Len() > 0 {
		end := s.spans.end()
		from := end + r.Uvarint()
		to := from + r.Uvarint()
		switch {
		case from < end || to <= from:
			r.Fail(errors.New("it has a range that is empty or runs past the largest number"))
		case len(s.spans) == maxSpans:
			r.Fail(fmt.Errorf("it has more than %d ranges", maxSpans))
		}
		s.spans = append(s.spans, span{from, to})
	}
	return s, r.Err()
}
