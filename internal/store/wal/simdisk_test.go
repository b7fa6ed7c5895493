package wal

import (
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// sectorSize is far below a real disk's, so that small records tear too.
const sectorSize = 32

var errStopped = errors.New("the machine has stopped")

// operation is a kind of call that a simDisk can fail.
type operation int

const (
	opOpen operation = iota
	opRead
	opWrite
	opTruncate
	opSync
	opSyncDir
	opLink
	opRemove
)

// simDisk is a file system that promises no more than POSIX does: what was not
// synced may survive a power failure whole, in part or not at all.
type simDisk struct {
	mu   sync.Mutex
	dice *rand.Rand
	// names is what a process sees, and durable what a power failure is sure to leave.
	names, durable map[string]*simInode
	// fault is asked, with mu held, before each operation.
	fault func(op operation, path string) error
	// space is the size of each folder's own disk.
	space map[string]int64
	// skip names an operation that reports success and does nothing.
	skip   map[operation]bool
	syncs  int
	inodes uint64
}

type simInode struct {
	id             fileID
	cached, stored []byte
	dirty          map[int]bool
}

func newSimDisk(seed uint64) *simDisk {
	return &simDisk{
		dice: rand.New(rand.NewPCG(seed, 1)), names: map[string]*simInode{}, durable: map[string]*simInode{},
		space: map[string]int64{}, skip: map[operation]bool{},
	}
}

// with runs change between two operations.
func (d *simDisk) with(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (d *simDisk) setFault(fault func(operation, string) error) { d.with(func() { d.fault = fault }) }

func (d *simDisk) do(op operation, path string, action func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.check(op, path); err != nil || d.skip[op] {
		return err
	}
	return action()
}

func (d *simDisk) check(op operation, path string) error {
	if d.fault == nil {
		return nil
	}
	return d.fault(op, path)
}

// losePower decides the fate of each unsynced name, length and sector by itself.
func (d *simDisk) losePower() {
	either := maps.Clone(d.durable)
	maps.Copy(either, d.names)
	for _, path := range slices.Sorted(maps.Keys(either)) {
		if d.dice.IntN(2) == 0 {
			d.persistName(path)
		}
		inode := either[path]
		size := len(inode.cached)
		size = []int{size, len(inode.stored), min(size, len(inode.stored)+d.dice.IntN(size+1))}[d.dice.IntN(3)]
		share := d.dice.IntN(5)
		inode.persist(size, func() bool { return d.dice.IntN(4) < share })
		inode.cached = slices.Clone(inode.stored)
	}
	d.names = maps.Clone(d.durable)
}

func (d *simDisk) persistName(path string) {
	d.durable[path] = d.names[path]
	if d.names[path] == nil {
		delete(d.durable, path)
	}
}

// persist stores the dirty sectors that survive. As in Linux, the others are clean afterwards too.
func (n *simInode) persist(size int, survives func() bool) {
	n.stored = resize(n.stored, size)
	for _, sector := range slices.Sorted(maps.Keys(n.dirty)) {
		if start := sector * sectorSize; start < min(size, len(n.cached)) && survives() {
			copy(n.stored[start:], n.cached[start:min(start+sectorSize, len(n.cached))])
		}
	}
	clear(n.dirty)
}

func resize(p []byte, size int) []byte {
	return append(p[:min(size, len(p))], make([]byte, max(0, size-len(p)))...)
}

func (d *simDisk) Open(path string, flag int) (f file, err error) {
	err = d.do(opOpen, path, func() error {
		switch exists := d.names[path] != nil; {
		case exists && flag&os.O_EXCL != 0:
			return os.ErrExist
		case !exists && flag&os.O_CREATE == 0:
			return os.ErrNotExist
		case !exists:
			d.inodes++
			d.names[path] = &simInode{id: fileID{inode: d.inodes}, dirty: map[int]bool{}}
		case flag&os.O_TRUNC != 0:
			d.names[path].cached = nil
		}
		f = simFile{d, d.names[path], path}
		return nil
	})
	return f, err
}

func (d *simDisk) ID(path string) (id fileID, err error) {
	d.with(func() {
		if inode := d.names[path]; inode != nil {
			id = inode.id
		} else {
			err = os.ErrNotExist
		}
	})
	return id, err
}

func (d *simDisk) List(dir string) (names []string, _ error) {
	d.with(func() {
		for _, path := range slices.Sorted(maps.Keys(d.names)) {
			if filepath.Dir(path) == dir {
				names = append(names, filepath.Base(path))
			}
		}
	})
	return names, nil
}

func (d *simDisk) Link(path, link string) error {
	return d.do(opLink, path, func() error {
		if d.names[path] == nil {
			return os.ErrNotExist
		}
		d.names[link] = d.names[path]
		return nil
	})
}

func (d *simDisk) Rename(from, to string) error {
	return d.do(opLink, from, func() error {
		d.names[to] = d.names[from]
		delete(d.names, from)
		return nil
	})
}

func (d *simDisk) Remove(path string) error {
	return d.do(opRemove, path, func() error {
		delete(d.names, path)
		return nil
	})
}

func (d *simDisk) SyncDir(dir string) error {
	return d.do(opSyncDir, dir, func() error {
		for _, names := range []map[string]*simInode{d.names, d.durable} {
			for path := range names {
				if filepath.Dir(path) == dir {
					d.persistName(path)
				}
			}
		}
		return nil
	})
}

func (d *simDisk) Free(dir string) (free int64, _ error) {
	d.with(func() { free = d.free(dir) })
	return free, nil
}

func (d *simDisk) free(dir string) int64 {
	free, limited := d.space[dir]
	if !limited {
		return 1 << 40
	}
	for path, inode := range d.names {
		if filepath.Dir(path) == dir {
			free -= int64(len(inode.cached))
		}
	}
	return max(free, 0)
}

type simFile struct {
	disk  *simDisk
	inode *simInode
	path  string
}

func (f simFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.do(opRead, f.path, func() error {
		n = copy(p, f.inode.cached[min(int(offset), len(f.inode.cached)):])
		if n < len(p) {
			return io.EOF
		}
		return nil
	})
	return n, err
}

// WriteAt writes a part of p when it fails, unless the machine had stopped before.
func (f simFile) WriteAt(p []byte, offset int64) (n int, err error) {
	f.disk.with(func() {
		n, err = len(p), f.disk.check(opWrite, f.path)
		start := int(offset)
		switch room := len(f.inode.cached) + int(f.disk.free(filepath.Dir(f.path))) - start; {
		case errors.Is(err, errStopped):
			n = 0
		case err != nil:
			n = f.disk.dice.IntN(n + 1)
		case n > room:
			n, err = max(room, 0), syscall.ENOSPC
		}
		if n == 0 {
			return
		}
		f.inode.cached = resize(f.inode.cached, max(len(f.inode.cached), start+n))
		copy(f.inode.cached[start:], p[:n])
		for sector := start / sectorSize; sector*sectorSize < start+n; sector++ {
			f.inode.dirty[sector] = true
		}
	})
	return n, err
}

func (f simFile) Truncate(size int64) error {
	return f.disk.do(opTruncate, f.path, func() error {
		f.inode.cached = resize(f.inode.cached, int(size))
		return nil
	})
}

// Sync drops dirty sectors when it fails, so that a second call succeeds without storing them.
func (f simFile) Sync() (err error) {
	f.disk.with(func() {
		f.disk.syncs++
		if err = f.disk.check(opSync, f.path); !f.disk.skip[opSync] && !errors.Is(err, errStopped) {
			f.inode.persist(len(f.inode.cached), func() bool { return err == nil || f.disk.dice.IntN(2) == 0 })
		}
	})
	return err
}

func (f simFile) Size() (size int64, _ error) {
	f.disk.with(func() { size = int64(len(f.inode.cached)) })
	return size, nil
}

func (f simFile) ID() (fileID, error) { return f.inode.id, nil }

func (simFile) Close() error { return nil }
