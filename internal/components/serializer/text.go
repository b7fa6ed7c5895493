// Package serializer holds the formats in which file sinks write events.
//
// Each call that an encoder makes to its writer carries whole records, so a
// file may be cut between any two. Encoders keep no buffer between calls.
package serializer

import (
	"io"
	"sync"

	"flume-agent/flume"
)

type textOptions struct {
	AppendNewline bool `key:"appendNewline" default:"true" help:"Whether a line feed follows each event."`
}

// Text writes bodies.
var Text = flume.Define(flume.Info{
	Name:    "text",
	Aliases: []string{"org.apache.flume.serialization.BodyTextEventSerializer$Builder"},
	Help:    "Writes each event's body as it is, and leaves out the headers.",
}, func(o textOptions, _ *flume.Env) (flume.Serializer, error) {
	return flume.Serializer{NewEncoder: text{newline: o.AppendNewline}.newEncoder}, nil
})

// HeaderAndText writes headers and bodies.
var HeaderAndText = flume.Define(flume.Info{
	Name:    "header_and_text",
	Aliases: []string{"org.apache.flume.serialization.HeaderAndBodyTextEventSerializer$Builder"},
	Help:    "Writes each event as `{key=value, key=value} body`.",
}, func(o textOptions, _ *flume.Env) (flume.Serializer, error) {
	return flume.Serializer{NewEncoder: text{headers: true, newline: o.AppendNewline}.newEncoder}, nil
})

// chunkSize is large enough to make a system call cheap, and small enough to stay in the processor's cache.
const chunkSize = 256 << 10

// buffers have room for a chunk and the record that crosses its end. Growing to that would leave four times as much garbage.
var buffers = sync.Pool{New: func() any { return new(make([]byte, 0, chunkSize+chunkSize/8)) }}

// borrow returns a buffer to give back with buffers.Put.
func borrow() *[]byte {
	buffer, _ := buffers.Get().(*[]byte)
	return buffer
}

type text struct {
	w                io.Writer
	headers, newline bool
}

func (t text) newEncoder(w io.Writer) (flume.Encoder, error) {
	t.w = w
	return t, nil
}

func (text) Close() error { return nil }

func (t text) Encode(events []flume.Event) error { return writeRecords(t.w, events, t.append) }

func (t text) append(dst []byte, e *flume.Event) []byte {
	if t.headers {
		dst = append(e.Headers.AppendText(dst), ' ')
	}
	dst = append(dst, e.Body...)
	if t.newline {
		dst = append(dst, '\n')
	}
	return dst
}

// writeRecords writes a record for each event, in chunks.
func writeRecords(w io.Writer, events []flume.Event, appendRecord func([]byte, *flume.Event) []byte) error {
	buffer := borrow()
	defer buffers.Put(buffer)
	chunk := (*buffer)[:0]
	for i := range events {
		chunk = appendRecord(chunk, &events[i])
		if len(chunk) >= chunkSize || i == len(events)-1 {
			if _, err := w.Write(chunk); err != nil {
				return err
			}
			chunk = chunk[:0]
		}
	}
	*buffer = chunk
	return nil
}
