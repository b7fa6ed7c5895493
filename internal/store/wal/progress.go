package wal

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// The checkpoint is made of pages. The first ones are its slots, and the rest hold what overflows from those.
const (
	slotMagic     = "FLUMECKP"
	overflowMagic = "FLUMECKO"
	pageSize      = 4096
	// One slot is being written, one is being synced, and one is safe on disk.
	slots        = 3
	pageHeadSize = 28
	entrySize    = 16
	pageEntries  = (pageSize - pageHeadSize) / entrySize
)

// entry is one fact about the segment with that key: events that are done or, if from equals to, how many it has.
// If from is greater, it is about the file: key is the generation from which the overflow pages are current.
type entry struct {
	key uint64
	interval
}

func countEntry(key uint64, events int) entry { return entry{key, interval{events, events}} }
func baseEntry(generation uint64) entry       { return entry{generation, interval{1, 0}} }

func (e entry) isBase() bool { return e.len() < 0 }

// progress is what is known of each segment, by its key.
type progress map[uint64]segmentProgress

type segmentProgress struct {
	done intervals
	// The segment has at least count events. A counted 0 takes back an earlier count.
	count   int
	counted bool
}

func (p progress) add(e entry) {
	s := p[e.key]
	if e.len() == 0 {
		s.count, s.counted = e.to, true
	}
	s.done.add(e.interval)
	p[e.key] = s
}

func (p progress) appendEntries(dst []entry) []entry {
	for key, s := range p {
		if s.counted {
			dst = append(dst, countEntry(key, s.count))
		}
		for _, done := range s.done {
			dst = append(dst, entry{key, done})
		}
	}
	return dst
}

// entries counts what appendEntries appends, at most.
func (p progress) entries() int {
	n := len(p)
	for _, s := range p {
		n += len(s.done)
	}
	return n
}

// page is an intact page of the checkpoint.
type page struct {
	index      int
	generation uint64
	entries    []entry
}

func (p page) magic() string {
	if p.index < slots {
		return slotMagic
	}
	return overflowMagic
}

func (p page) appendTo(dst []byte) []byte {
	start := len(dst)
	dst = le.AppendUint32(le.AppendUint32(append(dst, p.magic()...), formatVersion), 0)
	dst = le.AppendUint32(le.AppendUint64(dst, p.generation), uint32(len(p.entries)))
	for _, e := range p.entries {
		dst = le.AppendUint32(le.AppendUint32(le.AppendUint64(dst, e.key), uint32(e.from)), uint32(e.to))
	}
	le.PutUint32(dst[start+12:], checksum(0, dst[start+16:]))
	return dst
}

func parsePage(data []byte, index int) (page, bool) {
	p := page{index: index, generation: le.Uint64(data[16:])}
	end := pageHeadSize + int(le.Uint32(data[24:]))*entrySize
	if string(data[:8]) != p.magic() || !isKnown(le.Uint32(data[8:])) ||
		end > len(data) || le.Uint32(data[12:]) != checksum(0, data[16:end]) {
		return p, false
	}
	for e := range slices.Chunk(data[pageHeadSize:end], entrySize) {
		p.entries = append(p.entries, entry{le.Uint64(e), interval{int(le.Uint32(e[8:])), int(le.Uint32(e[12:]))}})
	}
	return p, true
}

// checkpointState is what a checkpoint's file says, and where.
type checkpointState struct {
	// all is everything, and recent the part that is in the slot and in no overflow page.
	all, recent progress
	// generation is that of the last write, or 0 if there is no usable checkpoint.
	generation uint64
	slot       int
	// overflow is the pages in use, which are those from generation base on. The file has size pages in all.
	overflow []int
	base     uint64
	size     int
}

// readCheckpoint reads the checkpoint in dir. An event that is done stays done, so that is
// taken from every intact page. A count can be taken back, so only current pages give those.
func readCheckpoint(fs fileSystem, dir string) (checkpointState, error) {
	pages, size, err := readPages(fs, filepath.Join(dir, CheckpointName))
	state := checkpointState{all: progress{}, recent: progress{}, size: max(size, slots)}
	slices.SortFunc(pages, func(a, b page) int {
		return cmp.Or(cmp.Compare(a.generation, b.generation), cmp.Compare(b.index, a.index))
	})
	var newest page
	for _, p := range pages {
		state.generation = p.generation
		if p.index < slots {
			newest = p
		}
	}
	state.slot = (newest.index + 1) % slots
	for _, e := range newest.entries {
		if e.isBase() {
			state.base = e.key
		} else {
			state.recent.add(e)
		}
	}
	var done []entry
	for _, p := range pages {
		inUse := p.index >= slots && state.base > 0 && p.generation >= state.base
		if inUse {
			state.overflow = append(state.overflow, p.index)
		}
		for _, e := range p.entries {
			if e.len() > 0 {
				done = append(done, e)
			} else if !e.isBase() && (inUse || p.index == newest.index) {
				state.all.add(e)
			}
		}
	}
	// In this order each goes to the end of its set, which matters when there are very many.
	slices.SortFunc(done, func(a, b entry) int { return cmp.Compare(a.from, b.from) })
	for _, e := range done {
		state.all.add(e)
	}
	return state, err
}

func readPages(fs fileSystem, path string) (intact []page, pages int, err error) {
	f, err := fs.Open(path, os.O_RDONLY)
	if errors.Is(err, os.ErrNotExist) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	defer f.Close()
	size, err := f.Size()
	data := make([]byte, pageSize)
	for ; err == nil && int64(pages)*pageSize < size; pages++ {
		err = (&scanner{file: f}).read(data, int64(pages)*pageSize)
		if p, ok := parsePage(data, pages); ok {
			intact = append(intact, p)
		}
	}
	return intact, pages, err
}
