package wal

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"flume-agent/flume"
)

// Snapshot is a read-only view of a log that is not open.
type Snapshot struct {
	// HasCheckpoint is false if every stored event counts as queued for want of one.
	HasCheckpoint bool
	Segments      []Segment
	// DamagedCopies is the paths of the files that were kept for their damage.
	DamagedCopies []string
}

// Segment describes one data file.
type Segment struct {
	Path   string
	Origin Origin
	Bytes  int64
	// Events counts all that it stores, and Queued those not yet delivered.
	Events, Queued int
	// Torn counts the bytes of an unfinished write, which the next Open cuts off.
	Torn int64

	found finding
}

// Inspect looks at a log's files and changes none. It reads no events.
func Inspect(folders Folders) (Snapshot, error) {
	known, err := readCheckpoint(osFS{}, folders.Checkpoint)
	if err != nil {
		return Snapshot{}, err
	}
	findings, err := examineAll(osFS{}, folders.Data, known.all)
	snapshot := Snapshot{HasCheckpoint: known.generation > 0}
	for _, f := range findings {
		snapshot.Segments = append(snapshot.Segments, Segment{f.path, f.origin, f.size, f.end.event, f.queued(), f.torn, f})
	}
	for _, dir := range folders.Data {
		names, _ := osFS{}.List(dir) // examineAll has met any error.
		for _, name := range names {
			if strings.HasSuffix(name, damagedSuffix) {
				snapshot.DamagedCopies = append(snapshot.DamagedCopies, filepath.Join(dir, name))
			}
		}
	}
	return snapshot, err
}

// OldestPut returns when the segment's first queued event that can be read was put. It is zero if that is not known.
func (s Segment) OldestPut() time.Time {
	f, err := os.Open(s.Path)
	if err != nil {
		return time.Time{}
	}
	defer f.Close()
	scan := scanner{file: f, key: s.found.key(), at: firstRecord, end: s.found.end}
	var step step
	for err == nil && step.batch == nil && scan.more() {
		step, err = scan.next(func(events interval) bool { return !s.found.done.covers(events) })
	}
	if step.putAt == 0 {
		return time.Time{}
	}
	return time.UnixMilli(step.putAt)
}

// Read checks all of the segment. It passes the queued events to visit, which must not keep them.
func (s Segment) Read(visit func([]flume.Event) error, damaged func(Damage)) error {
	f, err := os.Open(s.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	for _, damage := range s.found.damage {
		damaged(damage)
	}
	scan := scanner{file: f, key: s.found.key(), at: firstRecord, end: s.found.end}
	for scan.at != scan.end {
		step, err := scan.next(func(interval) bool { return true })
		if err != nil {
			return err
		}
		if step.damaged() {
			damaged(step.damage(s.Path, s.found.done))
		}
		for gap := range s.found.done.gaps(step.events) {
			if err := visit(step.batch.Events[gap.from-step.events.from:][:gap.len()]); err != nil {
				return err
			}
		}
		if step.batch != nil {
			step.batch.Release()
		}
	}
	return nil
}
