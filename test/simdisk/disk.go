// Package simdisk cuts the power to a folder that real programs write to.
//
// The programs use the real file system, but their calls of fsync and fdatasync come to a Disk, which notes
// what each makes durable. It promises no more than POSIX does: the sync of a file saves its contents and not
// its name, and the sync of a folder saves its entries. Cut leaves that, and a random part of the rest.
// Other ways to sync, such as O_SYNC, save nothing, and extended attributes are never lost.
package simdisk

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// inode identifies a file, or is folder.
type inode uint64

// folder stands for any folder. Folders are known by their paths, so they must not be renamed.
const folder = ^inode(0)

// listing is the entries of a folder, by name.
type listing map[string]inode

// Disk knows what is durable below a folder.
type Disk struct {
	root string
	// vault has a hard link to each file seen, so that a deleted one can come back with its inode.
	vault string

	mu       sync.Mutex
	inVault  map[inode]bool
	contents map[inode][]byte
	listings map[string]listing
	lastCut  time.Time
	buffer   []byte
}

// New makes the folder root, which is the disk, and another beside it for its own use.
func New(root string) (*Disk, error) {
	d := &Disk{
		root: root, vault: root + ".vault", buffer: make([]byte, 4<<20),
		inVault: map[inode]bool{}, contents: map[inode][]byte{}, listings: map[string]listing{},
	}
	return d, errors.Join(os.Mkdir(d.root, 0o700), os.Mkdir(d.vault, 0o700))
}

// Sync does what fsync does for the file or folder at path.
func (d *Disk) Sync(path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.sync(path, path)
}

// sync reaches a file through handle, which works even if path no longer leads to it.
func (d *Disk) sync(path, handle string) error {
	info, err := os.Stat(handle)
	if err != nil {
		return err
	}
	if info.IsDir() {
		entries, err := d.list(path)
		if err == nil {
			d.listings[path] = entries
		}
		return err
	}
	id := inodeOf(info)
	if !d.inVault[id] {
		// A file that has lost its name before any folder listed it can never come back.
		if kept, err := d.keep(path); kept != id {
			return ignoreNotExist(err)
		}
	}
	d.contents[id], err = readInto(d.contents[id], d.kept(id))
	return err
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// readInto reuses memory, since a growing file is read again at every sync.
func readInto(memory []byte, path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := bytes.NewBuffer(memory[:0])
	_, err = data.ReadFrom(f)
	return data.Bytes(), err
}

// Add moves a file or an empty folder onto the disk, and makes it durable and nothing else. It may be called during a Cut.
func (d *Disk) Add(from, to string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	id := folder
	if !info.IsDir() {
		id = inodeOf(info)
		if err := d.sync(from, from); err != nil {
			return err
		}
	}
	d.enter(to, id)
	return os.Rename(from, to)
}

// SaveFolders makes it durable that the present folders exist, and nothing else.
func (d *Disk) SaveFolders() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return filepath.WalkDir(d.root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			d.enter(path, folder)
		}
		return err
	})
}

// enter makes one entry of a folder durable.
func (d *Disk) enter(path string, id inode) {
	dir := filepath.Dir(path)
	if d.listings[dir] == nil {
		d.listings[dir] = listing{}
	}
	d.listings[dir][filepath.Base(path)] = id
}

// list returns the entries that a folder had at one moment, though others may be changing it, and keeps their files.
func (d *Disk) list(dir string) (listing, error) {
	entries, err := d.readDir(dir)
	for name, id := range entries {
		if id == folder || d.inVault[id] {
			continue
		}
		if kept, err := d.keep(filepath.Join(dir, name)); ignoreNotExist(err) != nil {
			return nil, err
		} else if kept != id {
			return d.list(dir)
		}
	}
	return entries, err
}

// readDir takes one system call, in which no rename can fall.
func (d *Disk) readDir(dir string) (listing, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := unix.Getdents(int(f.Fd()), d.buffer)
	if err != nil || size > len(d.buffer)/2 {
		return nil, cmp.Or(err, errors.New(dir+" has too many entries"))
	}
	if more, _ := unix.Getdents(int(f.Fd()), d.buffer[size:]); more != 0 {
		return d.readDir(dir) // A signal cut the call short, or the folder has grown.
	}
	entries := listing{}
	for rest := d.buffer[:size]; len(rest) > 0; {
		entry := (*unix.Dirent)(unsafe.Pointer(&rest[0]))
		name := unix.ByteSliceToString(rest[unsafe.Offsetof(entry.Name):])
		if entry.Type != unix.DT_DIR {
			entries[name] = inode(entry.Ino)
		} else if name != "." && name != ".." {
			entries[name] = folder
		}
		rest = rest[entry.Reclen:]
	}
	return entries, nil
}

// keep puts the file at path into the vault.
func (d *Disk) keep(path string) (inode, error) {
	// The name may pass to another file at any time, so the link is named after what it turns out to be.
	link := filepath.Join(d.vault, "new")
	if err := os.Link(path, link); err != nil {
		return 0, err
	}
	info, err := os.Lstat(link)
	if err != nil {
		return 0, err
	}
	id := inodeOf(info)
	if d.inVault[id] {
		return id, os.Remove(link)
	}
	d.inVault[id] = true
	return id, os.Rename(link, d.kept(id))
}

func (d *Disk) kept(id inode) string {
	return filepath.Join(d.vault, strconv.FormatUint(uint64(id), 10))
}

func inodeOf(info fs.FileInfo) inode { return inode(info.Sys().(*syscall.Stat_t).Ino) }
