package jvm

import (
	"flume-agent/flume"
	"flume-agent/internal/format/wire"
)

// sameHeaders stands for the count and the pairs of an event whose headers are those of the one before.
const sameHeaders = -1

// Events adds a count, and then each event's number of headers, their keys and values, and its body.
func (m *Message) Events(events []flume.Event) *Message {
	m.Int(len(events))
	var previous flume.Headers
	for i := range events {
		headers := events[i].Headers
		if len(headers) == len(previous) && (len(headers) == 0 || &headers[0] == &previous[0]) {
			m.Int(sameHeaders)
		} else {
			m.Int(len(headers))
			for _, h := range headers {
				m.Text(h.Key).Text(h.Value)
			}
		}
		m.Bytes(events[i].Body)
		previous = headers
	}
	return m
}

// Events appends events to batch. Their bodies live as long as Memory.
func (f *Frame) Events(batch *flume.Batch) {
	var headers flume.Headers
	for range f.Count(int64(f.Int()), 0) {
		if count := f.Int(); count != sameHeaders {
			next := wire.NextHeaders(batch)
			for left := f.Count(int64(count), 0); left > 0; left-- {
				next.Add(f.Bytes(), f.Bytes(), left-1)
			}
			headers = next.Done()
		}
		batch.Add(headers, f.Bytes())
	}
}
