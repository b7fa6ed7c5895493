package queue

import "flume-agent/flume"

// Log is what a file channel adds to a Channel: it stores sources' cursors with their
// puts, and its events have identities. It is safe for concurrent use, also after Close.
type Log interface {
	// ID stays the same while the log's files are intact, and changes when they are emptied.
	ID() uint64
	// Settle stores a Commit or End note after the puts so far. It calls done once that is synced, or the log has closed.
	Settle(note Note, done func())
	// Committed returns the stream and version of the source's latest put that is known to be in all its channels.
	Committed(source string) Note
	// Cursors returns the latest committed note with each key.
	Cursors(source string) []Note
	// Forget drops those of the notes' cursors that have not been replaced.
	Forget(notes []Note)
	// KeepOnly drops all that is known of other sources than these.
	KeepOnly(sources []string)
	// Unfinished returns the puts that were not committed when the log opened. No sink sees them before a note settles them.
	Unfinished() []Note
	// Void removes the events of an unfinished put and of its stream's later ones, and syncs that.
	Void(first Note)
	// Withhold keeps events from all takers until the log closes.
	Withhold(ranges flume.Ranges)

	// The rest is as in flume.Queue.

	Dir() string
	Holds(ranges flume.Ranges) bool
	Commit(ranges flume.Ranges)
	Sync() error
	LowMark(series uint64) uint64
}

// Stream names the puts that a source makes into one set of logs, until that changes or the agent stops.
type Stream struct {
	Source string
	// Start is the version before its first put.
	Start uint64
}

// Note is what a log stores about a stream.
type Note struct {
	Kind NoteKind
	Stream
	// Version orders a source's puts, across its streams.
	Version uint64

	// A put's note also has the sum of the IDs of the stream's logs, and the cursor, which may be missing.
	Logs   uint64
	Cursor flume.Cursor
}

// NoteKind says what a note means.
type NoteKind byte

// The kinds of note.
const (
	// Single leads a put of a stream that has no other log. The put is committed once all its events are stored.
	Single NoteKind = iota + 1
	// Prepare leads a put that waits for a Commit or End.
	Prepare
	// Commit says that the stream's puts up to Version are stored in all their logs.
	Commit
	// End gives up on the stream's puts that still wait. Their events are queued, and their cursors dropped.
	End
)

// Share makes a put part of a stream. Such a put is accepted once a note settles it, or else abandoned whole.
type Share struct {
	Note Note
	// Prepared is called when a put with a Prepare note is stored. It does not block.
	Prepared func()
	// End is for whoever gets the put when it is abandoned, so that the other logs stop waiting for it.
	End func()
}
