package jvm

import (
	"flume-agent/flume"
	"flume-agent/internal/format/wire"
)

// sameHeaders stands for the count and the pairs of an event whose headers are those of the one before.
const sameHeaders = -1

// sameBody stands for a body that an interceptor has left as it was.
const sameBody = -1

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
	f.events(batch, nil, func(body []byte) []byte { return body })
}

// CopyEvents appends the events that a plugin has made of given, with bodies that live as long as batch.
func (f *Frame) CopyEvents(batch *flume.Batch, given []flume.Event) {
	f.events(batch, given, batch.Copy)
}

func (f *Frame) events(batch *flume.Batch, given []flume.Event, keep func([]byte) []byte) {
	var headers flume.Headers
	for i := range f.Count(int64(f.Int()), 0) {
		if count := f.Int(); count != sameHeaders {
			next := wire.NextHeaders(batch)
			for left := f.Count(int64(count), 0); left > 0; left-- {
				next.Add(f.Bytes(), f.Bytes(), left-1)
			}
			headers = next.Done()
		}
		if size := f.Int(); size == sameBody && i < len(given) {
			batch.Add(headers, given[i].Body)
		} else {
			batch.Add(headers, keep(f.Take(int64(size))))
		}
	}
}
