package flume

import "io"

// Serializer is a file format, for the sinks that write files. Its functions may be called concurrently.
type Serializer struct {
	// NewEncoder starts a file, and writes its preamble, if it has one, to w.
	NewEncoder func(w io.Writer) (Encoder, error)
	// RecordType is for a format whose files hold one type of record each, such
	// as one Avro schema. An encoder is given events of one type only. It may be nil.
	RecordType func(e *Event) string
}

// Encoder writes events into one file.
type Encoder interface {
	// Encode writes events and holds nothing back, so that a reader could decode
	// all that was written so far. With an [EventErrors], the other events were written.
	Encode(events []Event) error
	// Close writes the file's trailer, if it has one, and frees what the encoder
	// holds. It is also called after a failed write, but that, like a crash, leaves the file without its trailer.
	Close() error
}
