package taildir

import (
	"cmp"
	"container/list"
	"io/fs"
	"math/rand/v2"
	"syscall"
	"time"

	"flume-agent/flume"
)

// fileID is the half of a file's identity that survives a rename. Its marks are
// the other half, which survives a copy.
type fileID struct{ device, inode uint64 }

// status is what stat says of a file.
type status struct {
	id       fileID
	size     int64
	modified int64 // Unix nanoseconds
	deleted  bool
}

// unknownSize makes a file differ from whatever stat says next.
const unknownSize = -1

func statusOf(info fs.FileInfo) status {
	raw, _ := info.Sys().(*syscall.Stat_t)
	return statusFrom(raw)
}

func statusFrom(raw *syscall.Stat_t) status {
	return status{fileID{raw.Dev, raw.Ino}, raw.Size, raw.Mtim.Nano(), raw.Nlink == 0}
}

// contentID names a content in the records and cursors, in whichever file it is. Zero is none.
type contentID uint64

func newContentID() contentID { return contentID(rand.Uint64() | 1) }

// progress is how far one content has been read. It passes to a copy when the original is gone.
type progress struct {
	contentID contentID
	// puts counts the batches that the channels have taken, which orders the content's cursors and its record.
	puts       int64
	head       mark
	read, safe point
	// recent is the read marks before the present one, latest first.
	recent [4]mark
	// copied is the furthest line end up to which another file was seen to repeat the content.
	copied mark
	ledger flume.Ledger[point]
	// inherited and bequest are for the events of a container that straddle a rotation.
	inherited *inheritance
	bequest   bequest
	// receiptsLost says that an earlier process read beyond the safe mark.
	receiptsLost bool
	// unchecked, if set, overrules the marks at the file's next turn.
	unchecked *uncheckedOffset
}

// uncheckedOffset is a position that has no checksum, from Flume's position file or skipToEnd.
type uncheckedOffset struct {
	offset int64
	path   string
	// packed says that the offset counts the compressed bytes of a gzip file.
	packed bool
}

// rewound returns the progress of a file that is to be read again from its safe mark.
func (p *progress) rewound() progress {
	back := p.at(p.safe)
	back.unchecked, back.inherited, back.bequest = p.unchecked, p.inherited, p.bequest
	return back
}

// at returns the progress in the same content if all before m were safe, and nothing after it read.
func (p *progress) at(m point) progress {
	return progress{contentID: p.contentID, puts: p.puts, head: p.head, read: m, safe: m, copied: p.copied}
}

// advance moves the safe mark over the receipts that allow it.
func (p *progress) advance() bool {
	safe, moved := p.ledger.Advance()
	if moved {
		p.safe = safe
		if safe.earliest() >= 0 {
			p.inherited = nil
		}
	}
	return moved
}

// abandoned reports whether events that the safe mark waits for went with their channel or process.
func (p *progress) abandoned() bool {
	receipt := p.ledger.Oldest()
	return p.receiptsLost || receipt != nil && receipt.Err() != nil
}

// position is where a new process would go on, if it knew nothing of streams.
func (p *progress) position() int64 {
	if p.unchecked != nil {
		return p.unchecked.offset
	}
	return max(0, p.safe.earliest())
}

// unread reports whether nothing of the content has been read or skipped.
func (p *progress) unread() bool { return p.read.Offset == 0 && p.unchecked == nil }

// state is what is known of a file that outlasts following it.
type state struct {
	status // as of its last turn
	progress
	// end is the furthest that the content was seen to reach. To save a read at each turn, it may lack its checksum.
	end mark
	// rewrites is the contents that the file was seen with after this one was truncated, oldest first.
	rewrites []extent
	// gzip is nil for a plain file. Marks count the unpacked bytes.
	gzip *gzipInfo
	names
}

// names is where a file was last seen.
type names struct {
	path string // its latest name in the group
	// target is path with its symbolic links resolved, or empty if it has none.
	target string
	// link says that path itself is a link.
	link bool
	// folder is the inode of the folder that really holds the file, or 0 if that is not known.
	folder uint64
}

// realPath is the name beside which rotation puts the file.
func (n names) realPath() string { return cmp.Or(n.target, n.path) }

// known is how far the content was seen or read.
func (s *state) known() int64 { return max(s.end.Offset, s.read.Offset) }

// undelivered is how many bytes after offset are known to be neither safe nor on their way.
func (s *state) undelivered(offset int64) int64 {
	s.advance()
	sent, inherited := s.read.earliest(), s.inherited.waiting(s.read)
	if s.abandoned() || s.unchecked != nil {
		sent, inherited = s.position(), s.inherited.waiting(s.safe)
	}
	if offset > 0 {
		inherited = 0 // A copy takes it over.
	}
	// Only a hole comes before the head.
	return inherited + max(0, s.known()-max(sent, s.head.start(), offset))
}

// file is one file that is being followed.
type file struct {
	state

	group   *group
	headers flume.Headers
	// location is where to open it, which differs from path once it has been found elsewhere.
	location string
	// formerly is its names before it was seen under others while closed, until its content proves that a rename and not a reused inode.
	formerly *names
	content  content
	lastUse  *list.Element
	encoding encoding

	// recorded is where the content was on record at its last put.
	recorded place
	// discovery orders files by when their content was first seen.
	discovery int
	// hold is set while the file looks like a copy of another.
	hold *hold
	// archives is the gzip files that wait for this one to go.
	archives []*file
	// predecessor had this file's name before a rotation, and is read first.
	predecessor *file

	// origin, joiner and sequel are for a container's file.
	origin origin
	joiner *joiner
	sequel

	// seen is when its status was last checked, and changed when that last showed a change.
	seen    time.Time
	changed time.Time
	ending  ending
	zeros   zeroWait
	timer   *time.Timer
	// unpackAfter spaces the attempts on a gzip file that is still being written.
	unpackAfter time.Time
	// eventBytes is a recent event's size, by which reads are sized.
	eventBytes int

	queued     bool
	touched    bool // it is in the tailer's list of that name
	written    bool // it is in the tailer's list of that name
	uniform    bool // when it was last seen unread, it ended in repeats of its first line
	departed   bool // deleted, or renamed out of its group
	unlinked   bool // the kernel gave notice that its name was deleted
	unmeasured bool // it was seen to hold something, and has had no turn since
	failing    bool
	forgotten  bool
}

// proven returns f's state under the names that its content is known to have had.
func (f *file) proven() state {
	s := f.state
	if f.formerly != nil {
		s.names = *f.formerly
	}
	return s
}

// length is how much there is to read.
func (f *file) length() int64 {
	switch {
	case f.encoding == unreadable:
		return 0
	case f.gzip != nil:
		return f.end.Offset
	}
	return f.size
}

// cutShort reports whether the file is a gzip stream that lacks its end.
func (f *file) cutShort() bool { return f.gzip != nil && f.gzip.CutShort }

func (f *file) isOpen() bool { return f.content.File != nil }

// isAt reports whether path is the file's present name.
func (f *file) isAt(path string) bool { return f != nil && !f.departed && f.path == path }

// yields reports whether the file must let its predecessor go first, to keep lines in order across a rotation.
func (f *file) yields() bool {
	// A gzip file's time may be that of its compression.
	if older := f.predecessor; older != nil && (!older.queued || older.gzip == nil && older.modified > f.modified) {
		f.predecessor = nil
	}
	return f.predecessor != nil
}
