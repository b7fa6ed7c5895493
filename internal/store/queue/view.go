package queue

import "flume-agent/flume"

// PageSize is about the most that a view holds in memory.
var PageSize = Size{Events: 4096, Bytes: 1 << 20}

// View walks, oldest first, through the events that a channel held when the view was made. It has
// those that are leased, and lacks those that have been committed since. Between calls it holds
// one page of events and nothing else: no lock, file or room. It is for one goroutine.
type View interface {
	// Next returns a page that is valid until the next call or Close. The error is io.EOF at the end, or ErrClosed.
	Next() (Page, error)
	// Take leases the picked events of the page, but for those that are leased or gone. It returns nil if that
	// leaves none. The lease takes no room, since it may end only after its events have come back as dead letters.
	Take(picked Mask) Lease
	// Files describes the channel's data files, if it has any.
	Files() []File
	Close()
}

// Page is a view's next events. It may have none.
type Page struct {
	Events []flume.Event
	// Unreadable counts the events that were passed over, since their file is damaged or gone.
	Unreadable int
}

// File is one of a channel's data files.
type File struct {
	Path           string
	Bytes          int64
	Events, Queued int
}
