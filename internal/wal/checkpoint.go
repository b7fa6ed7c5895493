package wal

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
)

// CheckpointName is the checkpoint's file. It is not Flume's name, so both can share a folder.
const CheckpointName = "flume-agent.checkpoint"

const (
	checkpointMagic = "FLUMECKP"
	slotSize        = 4096
	// One slot is being written, one is being synced, and one is safe on disk.
	slots         = 3
	slotHeadSize  = 28
	slotEntrySize = 16
)

// progress is what a checkpoint says: for each segment's key, the events that are done.
type progress struct {
	done       map[uint64]intervals
	generation uint64
	slot       int
}

// readProgress returns the newest intact slot of the checkpoint in dir. Its generation is 0 if there is none.
func readProgress(fs fileSystem, dir string) (progress, error) {
	var newest progress
	f, err := fs.Open(filepath.Join(dir, CheckpointName), os.O_RDONLY)
	if errors.Is(err, os.ErrNotExist) {
		return newest, nil
	} else if err != nil {
		return newest, err
	}
	defer f.Close()
	data := make([]byte, slots*slotSize)
	if err := (&scanner{file: f}).read(data, 0); err != nil {
		return newest, err
	}
	for slot := range slots {
		if p := parseSlot(data[slot*slotSize:][:slotSize]); p.generation > newest.generation {
			newest = p
			newest.slot = slot
		}
	}
	return newest, nil
}

func parseSlot(slot []byte) progress {
	end := slotHeadSize + int(le.Uint32(slot[24:]))*slotEntrySize
	if string(slot[:8]) != checkpointMagic || le.Uint32(slot[8:]) != formatVersion ||
		end > len(slot) || le.Uint32(slot[12:]) != checksum(0, slot[16:end]) {
		return progress{}
	}
	p := progress{done: map[uint64]intervals{}, generation: le.Uint64(slot[16:])}
	for entry := slot[slotHeadSize:end]; len(entry) > 0; entry = entry[slotEntrySize:] {
		key := le.Uint64(entry)
		done := p.done[key]
		done.add(interval{int(le.Uint32(entry[8:])), int(le.Uint32(entry[12:]))})
		p.done[key] = done
	}
	return p
}

// checkpoint records commits. It overwrites space that it already has, so it
// works on a full disk, and it is cheap enough to be written at every commit.
type checkpoint struct {
	file file

	mu         sync.Mutex
	generation uint64
	slot       int
	buffer     []byte
}

func openCheckpoint(fs fileSystem, dir string, known progress) (*checkpoint, error) {
	f, err := fs.Open(filepath.Join(dir, CheckpointName), os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	size, err := f.Size()
	if err == nil && size < slots*slotSize {
		if _, err = f.WriteAt(make([]byte, slots*slotSize-size), size); err == nil {
			err = fs.SyncDir(dir)
		}
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &checkpoint{file: f, generation: known.generation, slot: (known.slot + 1) % slots, buffer: make([]byte, slotHeadSize, slotSize)}, nil
}

// write stores the entries that fill appends. It calls fill under its lock, so a later state never gives way to an earlier.
func (c *checkpoint) write(fill func(dst []byte) []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.generation++
	slot := fill(c.buffer[:slotHeadSize])
	copy(slot, checkpointMagic)
	le.PutUint32(slot[8:], formatVersion)
	le.PutUint64(slot[16:], c.generation)
	le.PutUint32(slot[24:], uint32((len(slot)-slotHeadSize)/slotEntrySize))
	le.PutUint32(slot[12:], checksum(0, slot[16:]))
	_, err := c.file.WriteAt(slot, int64(c.slot*slotSize))
	return err
}

// appendEntries appends what is done in segments. What a slot cannot hold is left out, which at worst repeats it.
func appendEntries(dst []byte, segments []*segment) []byte {
	for _, s := range segments {
		for _, done := range s.done {
			if len(dst)+slotEntrySize > slotSize {
				return dst
			}
			dst = le.AppendUint32(le.AppendUint32(le.AppendUint64(dst, s.key()), uint32(done.from)), uint32(done.to))
		}
	}
	return dst
}

// sync makes the last write durable, without holding up the next.
func (c *checkpoint) sync() error {
	c.mu.Lock()
	c.slot = (c.slot + 1) % slots
	c.mu.Unlock()
	return c.file.Sync()
}
