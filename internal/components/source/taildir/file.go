package taildir

import (
	"container/list"
	"io/fs"
	"syscall"
	"time"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
)

// fileID is the half of a file's identity that survives a rename. Its marks are
// the other half, which survives a copy.
type fileID struct{ device, inode uint64 }

// status is what stat says of a file.
type status struct {
	id       fileID
	size     int64
	modified int64 // Unix nanoseconds
	sparse   bool
}

func statusOf(info fs.FileInfo) status {
	raw, _ := info.Sys().(*syscall.Stat_t)
	return statusFrom(raw)
}

func statusFrom(raw *syscall.Stat_t) status {
	const statBlock = 512
	return status{fileID{raw.Dev, raw.Ino}, raw.Size, raw.Mtim.Nano(), raw.Blocks*statBlock < raw.Size}
}

// progress is how far one content has been read. It passes to a copy when the original is truncated.
type progress struct {
	head       mark
	read, safe mark
	// trail is the read marks before the present one, latest first.
	trail  [4]mark
	ledger components.Ledger[mark]
	// receiptsLost says that an earlier process read beyond the safe mark.
	receiptsLost bool
}

// rewound returns the progress of a file that is to be read again from its safe mark.
func (p *progress) rewound() progress { return progress{head: p.head, read: p.safe, safe: p.safe} }

// advance moves the safe mark over the receipts that allow it.
func (p *progress) advance() bool {
	safe, moved := p.ledger.Advance()
	if moved {
		p.safe = safe
	}
	return moved
}

// abandoned reports whether events that the safe mark waits for went with their channel or process.
func (p *progress) abandoned() bool {
	receipt := p.ledger.Oldest()
	return p.receiptsLost || receipt != nil && receipt.Err() != nil
}

// undelivered is how much of a content of that size is neither safe nor on its way.
func (p *progress) undelivered(size int64) int64 {
	if p.advance(); p.abandoned() {
		return max(size, p.read.Offset) - p.safe.Offset
	}
	return size - p.read.Offset
}

// file is one file that is being followed.
type file struct {
	status // as of its last turn
	progress

	group   *group
	path    string // its latest name in the group
	headers event.Headers
	// location is where to open it, which differs from path once it has been found elsewhere.
	location string
	content  content
	lastUse  *list.Element

	// claim is an offset that no mark vouches for, from Flume's position file or skipToEnd.
	claim *claim
	// discovery orders files by when their content was first seen.
	discovery int
	// suspect is set while the file looks like a copy in the making.
	suspect *suspicion
	// predecessor had this file's name before a rotation, and is read first.
	predecessor *file

	changed time.Time
	ending  ending
	alarm   *time.Timer
	// eventBytes is a recent event's size, by which reads are sized.
	eventBytes int

	queued    bool
	departed  bool // deleted, or renamed out of its group
	failing   bool
	forgotten bool
}

type claim struct {
	offset int64
	path   string
}

// unknownSize makes a file differ from whatever stat says next.
const unknownSize = -1

// unread reports whether nothing of the present content has been read.
func (f *file) unread() bool { return f.read.Offset == 0 && f.claim == nil }

func (f *file) isOpen() bool { return f.content.File != nil }

// isAt reports whether path is the file's present name.
func (f *file) isAt(path string) bool { return f != nil && !f.departed && f.path == path }

// yields reports whether the file must let its predecessor go first, to keep lines in order across a rotation.
func (f *file) yields() bool {
	if older := f.predecessor; older != nil && (!older.queued || older.modified > f.modified) {
		f.predecessor = nil
	}
	return f.predecessor != nil
}
