package rolling

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/store/dfs"
)

// mend closes a file and cuts off a write that is torn or void. It reports whether there is a file left to rename.
func (r *recovery) mend(system dfs.FileSystem, e entry) (kept bool, err error) {
	path := e.Name.InUse
	if !e.Owned {
		return false, removeIfEmpty(system, path)
	}
	if e.abandoned && e.Start == 0 {
		return false, system.Remove(path) // To reclaim it, HDFS would need the datanodes that have just failed.
	}
	size, err := system.Reclaim(path)
	if err != nil {
		return false, err
	}
	if missing := e.synced() - size; missing > 0 {
		r.env.Lose(flume.Loss{Reason: flume.Truncated, Bytes: missing}, truncatedMessage, zap.String("file", path))
	}
	if size == 0 {
		return false, system.Remove(path)
	}
	// A file that goes on past the write has had later ones, of which an old journal knows nothing.
	within := e.Start < size && size <= e.End
	torn := within && size < e.End
	switch {
	case e.Fate == void && within, e.Fate == undecided && torn:
		return r.cut(system, e, size)
	case e.Fate == spared && torn:
		r.env.Log.Warn("a file ends in part of a write, which is kept since the channel lacks its events",
			zap.String("file", path), zap.Int64("offset", e.Start))
	}
	return true, nil
}

// cut takes e's write off the end of its file, unless the bytes there are not those of the write.
func (r *recovery) cut(system dfs.FileSystem, e entry, size int64) (kept bool, err error) {
	path := e.Name.InUse
	if ours, err := beginsWith(system, e, size); err != nil {
		return false, err
	} else if !ours {
		r.env.Log.Warn("something else has changed a file that was left open, so it stays as it is", zap.String("file", path))
		return true, nil
	}
	if e.Start == 0 {
		err = system.Remove(path)
	} else {
		err = system.Truncate(path, e.Start)
	}
	if err == nil || errors.Is(err, dfs.ErrBusy) {
		r.repeats.Add(e.Events.count())
		r.env.Log.Info("cut off a write that did not end", zap.String("file", path), zap.Int64("bytes", size-e.Start))
	}
	return e.Start > 0, err
}

// synced returns how many bytes the file is known to have held.
func (w write) synced() int64 {
	if w.Fate == delivered {
		return w.End
	}
	return w.Start
}

// hadEvents reports whether the file may have held events that are nowhere else.
func (w write) hadEvents() bool { return w.Start > 0 || w.End > 0 && w.Fate != void }

// headSizes is how many bytes each checksum of a write's Head covers. A write can be torn anywhere, so some are short.
var headSizes = [...]int{1, 8, 64, 512, 4096}

func headOf(data []byte) []uint32 {
	sums := make([]uint32, 0, len(headSizes))
	for _, size := range headSizes {
		if size <= len(data) {
			sums = append(sums, checksum(0, data[:size]))
		}
	}
	return sums
}

// beginsWith reports whether what a file of that size has from e.Start on agrees with e.Head.
func beginsWith(system dfs.FileSystem, e entry, size int64) (bool, error) {
	// Nothing else writes to a staged file, so other bytes there are what a power cut has made of the write.
	if len(e.Head) == 0 || e.staged() {
		return true, nil
	}
	var data bytes.Buffer
	err := copyPart(&data, system, e.Name.InUse, e.Start, min(size, e.Start+int64(slices.Max(headSizes[:]))))
	found := headOf(data.Bytes())
	both := min(len(found), len(e.Head))
	return slices.Equal(found[:both], e.Head[:both]), err
}

func copyPart(dst io.Writer, system dfs.FileSystem, path string, start, end int64) error {
	f, err := system.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err = f.Seek(start, io.SeekStart); err == nil {
		_, err = io.CopyN(dst, f, end-start)
	}
	return err
}

// removeIfEmpty is for a name that was claimed and never written to. If there is data, it is another writer's.
func removeIfEmpty(system dfs.FileSystem, path string) error {
	err := copyPart(io.Discard, system, path, 0, 1)
	if errors.Is(err, io.EOF) {
		return system.Remove(path)
	}
	return err
}

func exists(system dfs.FileSystem, path string) bool {
	f, err := system.Open(path)
	if err == nil {
		_ = f.Close()
	}
	return err == nil
}
