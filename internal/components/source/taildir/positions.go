package taildir

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"
)

// The files beside the position file. Flume's reader rejects fields that it does not know, so marks have their own.
const (
	marksSuffix   = ".marks"
	nextSuffix    = ".next"
	absentSuffix  = ".absent"
	journalSuffix = ".journal"
	newSuffix     = ".new"
	lockSuffix    = ".lock"
	damagedSuffix = ".damaged"

	marksVersion = 1
)

// ownSuffixes is what the names of all the source's files add to that of the position file.
var ownSuffixes = []string{
	"", marksSuffix, nextSuffix, absentSuffix, absentSuffix + nextSuffix, journalSuffix, newSuffix, lockSuffix, damagedSuffix,
}

// position is an entry of Flume's position file.
type position struct {
	Inode int64  `json:"inode"` // signed, as Java's long is
	Pos   int64  `json:"pos"`
	File  string `json:"file"`
}

func (p position) key() position { return position{Inode: p.Inode, File: p.File} }

// stamp tells a file as it was written from one that has been edited or restored, even to the same text.
type stamp struct {
	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

func stampOf(path string) (stamp, error) {
	e, err := lookUp(path, nil)
	return stamp{e.id.inode, e.size, e.modified}, err
}

// marksFile ties each position to a content.
type marksFile struct {
	Version int `json:"version"`
	// Generation grows with each save, and Stamp is that of the position file of the same save.
	Generation int64 `json:"generation"`
	Stamp      stamp `json:"stamp"`
	// Groups is those that have had their first start. Earlier releases did not write it.
	Groups []string    `json:"groups"`
	Files  []savedFile `json:"files"`
}

// absentList is the remembered positions. They have a file of their own, since they are many and seldom change.
type absentList struct {
	Version    int      `json:"version"`
	Generation int64    `json:"generation"`
	Files      []record `json:"files"`
}

// record is all that is saved of one content. It has a cause if the content is absent.
type record struct {
	savedFile
	Cause cause     `json:"cause,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

func (r *record) isAbsent() bool { return r != nil && r.Cause != "" }

func (r *record) equal(other *record) bool {
	if r == nil || other == nil {
		return r == other
	}
	return r.position == other.position && r.savedMarks == other.savedMarks && slices.Equal(r.Rewrites, other.Rewrites) &&
		r.Cause == other.Cause && r.Since.Equal(other.Since)
}

// savedFile is a position with its marks, which are zero if Flume wrote it.
type savedFile struct {
	position
	savedMarks
	Rewrites []extent `json:"rewrites,omitempty"`
}

type savedMarks struct {
	Content   contentID    `json:"content,omitempty"`
	Puts      int64        `json:"puts,omitempty"`
	Modified  int64        `json:"modified"`
	Head      mark         `json:"head"`
	Safe      point        `json:"safe"`
	Read      point        `json:"read"`
	End       mark         `json:"end,omitzero"`
	Copied    mark         `json:"copied,omitzero"`
	Folder    uint64       `json:"folder,omitempty"`
	Device    uint64       `json:"device,omitempty"`
	Target    string       `json:"target,omitempty"`
	Link      bool         `json:"link,omitempty"`
	Gzip      *gzipInfo    `json:"gzip,omitempty"`
	Inherited *inheritance `json:"inherited,omitempty"`
	Bequest   bequest      `json:"bequest,omitzero"`
}

func (s state) saved() savedFile {
	p := position{int64(s.id.inode), s.position(), s.path}
	if s.unchecked != nil && s.unchecked.packed {
		return savedFile{position: p, savedMarks: savedMarks{Content: s.contentID}}
	}
	marks := savedMarks{
		s.contentID, s.puts, s.modified, s.head, s.safe, s.read, s.end, s.copied, s.folder, s.id.device, s.target, s.link, s.gzip, s.inherited, s.bequest,
	}
	return savedFile{p, marks, slices.Clone(s.rewrites)}
}

func (s savedFile) state() state {
	known := state{
		status: status{id: fileID{s.Device, uint64(s.Inode)}, size: unknownSize, modified: s.Modified},
		progress: progress{
			contentID: cmp.Or(s.Content, newContentID()), puts: s.Puts,
			head: s.Head, read: s.Read, safe: s.Safe, copied: s.Copied, receiptsLost: s.Read != s.Safe,
			inherited: s.Inherited, bequest: s.Bequest,
		},
		end: s.End, rewrites: s.Rewrites, gzip: s.Gzip, names: names{filepath.Clean(s.File), s.Target, s.Link, s.Folder},
	}
	if s.Pos != known.position() {
		known.unchecked = &uncheckedOffset{offset: s.Pos, path: known.path}
	}
	return known
}

func (s savedFile) valid() bool {
	damaged := func(e extent) bool { return !allValid(e.Head, e.End) }
	return len(s.Rewrites) <= maxRewrites && !slices.ContainsFunc(s.Rewrites, damaged) && allValid(s.Head, s.End, s.Copied) &&
		s.Safe.valid() && s.Read.valid() && s.Inherited.valid()
}
