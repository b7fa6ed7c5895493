package wal

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// CheckpointName is the checkpoint's file. It is not Flume's name, so both can share a folder.
const CheckpointName = "flume-agent.checkpoint"

// slotEntries leaves room for the base entry.
const slotEntries = pageEntries - 1

// checkpoint records commits. Each overwrites one slot, which is cheap and works on a full disk.
// What a slot cannot hold moves to overflow pages, so a commit costs the same however many gaps there are.
type checkpoint struct {
	fs   fileSystem
	path string

	// syncing keeps the file open during a sync, which holds up no write.
	syncing sync.Mutex

	mu sync.Mutex
	checkpointState
	// file is nil while it cannot be made, and after close.
	file file
	id   fileID
	// free is the overflow pages that may be overwritten, and obsolete those that may be after the next sync.
	free, obsolete []int
	// unwritten and unsynced say how far the last change has come. With rewrite, nothing in the file is relied on.
	unwritten, unsynced, rewrite bool
	// overflowErr is why the slot cannot be emptied. That is tried again at the next flush, not at every commit.
	overflowErr error
	entries     []entry
	buffer      []byte
}

func newCheckpoint(fs fileSystem, dir string, state checkpointState) *checkpoint {
	c := &checkpoint{fs: fs, path: filepath.Join(dir, CheckpointName), checkpointState: state, rewrite: true}
	for index := slots; index < state.size; index++ {
		if !slices.Contains(state.overflow, index) {
			c.free = append(c.free, index)
		}
	}
	return c
}

// open opens the file, and gives it the space for its slots.
func (c *checkpoint) open(flag int) error {
	f, err := c.fs.Open(c.path, os.O_WRONLY|os.O_CREATE|flag)
	if err != nil {
		return err
	}
	size, err := f.Size()
	if err == nil && size < slots*pageSize {
		if _, err = f.WriteAt(make([]byte, slots*pageSize-size), size); err == nil {
			err = c.fs.SyncDir(filepath.Dir(c.path))
		}
	}
	if err == nil {
		c.id, err = f.ID()
	}
	if err != nil {
		return errors.Join(err, f.Close())
	}
	c.file = f
	return nil
}

// missing reports whether a start would not find the file that is being written.
func (c *checkpoint) missing() bool {
	id, err := c.fs.ID(c.path)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.file == nil || isDeleted(err) || err == nil && id != c.id
}

// recreate starts an empty file, for the next flush to fill.
func (c *checkpoint) recreate() error {
	_ = c.close() // Nobody will read that file.
	c.mu.Lock()
	defer c.mu.Unlock()
	c.overflow, c.free, c.obsolete, c.base, c.size, c.rewrite = nil, nil, nil, 0, slots, true
	return c.open(os.O_TRUNC)
}

// record notes entries and writes them, so that they outlive the process.
func (c *checkpoint) record(entries ...entry) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(entries)
	return c.write()
}

// note leaves the write to the next record or flush.
func (c *checkpoint) note(entries ...entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(entries)
}

func (c *checkpoint) add(entries []entry) {
	for _, e := range entries {
		c.all.add(e)
		c.recent.add(e)
		c.unwritten = true
	}
}

// forget drops a segment that is gone.
func (c *checkpoint) forget(key uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	counted := c.all[key].counted
	delete(c.all, key)
	delete(c.recent, key)
	if counted && len(c.overflow) > 0 {
		c.recent.add(countEntry(key, 0))
	}
	c.unwritten = true
}

// write fills the current slot. What fits neither there nor in overflow pages is left out, which at worst repeats it.
func (c *checkpoint) write() error {
	if c.file == nil {
		return nil // Whoever failed to make it has said so.
	}
	c.generation++
	if c.overflowErr == nil && (c.rewrite || c.recent.entries() > slotEntries) {
		c.overflowErr = c.makeRoom()
	}
	c.entries = c.recent.appendEntries(c.entries[:0])
	entries := c.entries[:min(len(c.entries), slotEntries)]
	if len(c.overflow) > 0 {
		entries = append(entries, baseEntry(c.base))
	}
	c.buffer = page{c.slot, c.generation, entries}.appendTo(c.buffer[:0])
	_, err := c.file.WriteAt(c.buffer, int64(c.slot)*pageSize)
	err = errors.Join(err, c.overflowErr)
	c.unwritten, c.unsynced = err != nil, true
	return err
}

// makeRoom moves the recent entries to overflow pages. Once most of those are outdated, it writes everything anew.
func (c *checkpoint) makeRoom() error {
	total := c.all.entries()
	if !c.rewrite && total > slotEntries && len(c.overflow) > 0 && len(c.overflow) <= 3*(total/pageEntries+1) {
		pages, err := c.writePages(c.recent)
		if err == nil {
			c.overflow, c.recent = append(c.overflow, pages...), progress{}
		}
		return err
	}
	var pages []int
	recent := progress{}
	if total <= slotEntries {
		for _, e := range c.all.appendEntries(nil) {
			recent.add(e)
		}
	} else {
		var err error
		pages, err = c.writePages(c.all)
		if err != nil {
			return err
		}
	}
	c.obsolete = append(c.obsolete, c.overflow...)
	c.overflow, c.recent, c.base, c.rewrite = pages, recent, c.generation, false
	return nil
}

// writePages writes p to pages that hold nothing of use, and returns them.
func (c *checkpoint) writePages(p progress) (written []int, err error) {
	for entries := range slices.Chunk(p.appendEntries(nil), pageEntries) {
		if len(c.free) == 0 {
			c.free, c.size = append(c.free, c.size), c.size+1
		}
		index := c.free[0]
		c.buffer = page{index, c.generation, entries}.appendTo(c.buffer[:0])
		if _, err := c.file.WriteAt(c.buffer, int64(index)*pageSize); err != nil {
			c.free = append(written, c.free...)
			return nil, err
		}
		written, c.free = append(written, index), c.free[1:]
	}
	return written, nil
}

// flush makes all that was noted durable, without holding up the next write.
func (c *checkpoint) flush() error {
	c.syncing.Lock()
	defer c.syncing.Unlock()
	f, obsolete, err := c.beginSync()
	if f == nil {
		return err
	}
	syncErr := f.Sync()
	c.mu.Lock()
	defer c.mu.Unlock()
	if syncErr != nil {
		c.rewrite = true // The kernel may have dropped the pages.
	} else {
		c.free, c.obsolete = append(c.free, c.obsolete[:obsolete]...), c.obsolete[obsolete:]
	}
	return errors.Join(err, syncErr)
}

// beginSync returns the file if it needs a sync, and the number of pages which that frees.
func (c *checkpoint) beginSync() (f file, obsolete int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unwritten || c.rewrite {
		c.overflowErr = nil
		err = c.write()
	}
	if !c.unsynced {
		return nil, 0, err
	}
	c.slot, c.unsynced = (c.slot+1)%slots, false
	return c.file, len(c.obsolete), err
}

func (c *checkpoint) close() error {
	c.syncing.Lock()
	defer c.syncing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.file
	if f == nil {
		return nil
	}
	c.file = nil
	return f.Close()
}
