// Package simdisk cuts the power to a folder that real programs write to.
//
// The programs use the real file system, but their calls of fsync and fdatasync come to a Disk, which notes
// what each makes durable. It promises no more than POSIX does: the sync of a file saves its contents and not
// its name, and the sync of a folder saves its entries. Cut leaves that, and a random part of the rest.
// Other ways to sync, such as O_SYNC, save nothing, and extended attributes are never lost.
package simdisk

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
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
	contents map[inode][]byte
	listings map[string]listing
}

// New makes the folder root, which is the disk, and another beside it for its own use.
func New(root string) (*Disk, error) {
	d := &Disk{root: root, vault: root + ".vault", contents: map[inode][]byte{}, listings: map[string]listing{}}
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
	data, err := os.ReadFile(handle)
	if err == nil {
		// A file that has lost its last name is kept already, or can never come back.
		d.contents[inodeOf(info)] = data
		if _, err = d.keep(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	return err
}

// Add moves a file or an empty folder onto the disk, and makes it durable and nothing else. It may be called during a Cut.
func (d *Disk) Add(from, to string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	id, err := d.keep(from)
	if err != nil {
		return err
	}
	if id != folder {
		if d.contents[id], err = os.ReadFile(from); err != nil {
			return err
		}
	}
	dir, name := filepath.Dir(to), filepath.Base(to)
	if d.listings[dir] == nil {
		d.listings[dir] = listing{}
	}
	d.listings[dir][name] = id
	return os.Rename(from, to)
}

// list returns the entries that a folder had at one moment, though others may be changing it.
func (d *Disk) list(dir string) (listing, error) {
	for last := listing(nil); ; {
		found, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		entries := listing{}
		for _, entry := range found {
			id, err := d.keep(filepath.Join(dir, entry.Name()))
			if errors.Is(err, fs.ErrNotExist) {
				last = nil
			} else if err != nil {
				return nil, err
			}
			entries[entry.Name()] = id
		}
		if last != nil && maps.Equal(entries, last) {
			return entries, nil
		}
		last = entries
	}
}

// keep puts the file at path into the vault, unless it is there.
func (d *Disk) keep(path string) (inode, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return 0, err
	}
	if info.IsDir() {
		return folder, nil
	}
	if _, err := os.Lstat(d.kept(inodeOf(info))); err == nil {
		return inodeOf(info), nil
	}
	// The name may have passed to another file by now, so the link is named after what it turns out to be.
	link := filepath.Join(d.vault, "new")
	if err := os.Link(path, link); err != nil {
		return 0, err
	}
	if info, err = os.Lstat(link); err != nil {
		return 0, err
	}
	err = os.Link(link, d.kept(inodeOf(info)))
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return inodeOf(info), errors.Join(err, os.Remove(link))
}

func (d *Disk) kept(id inode) string {
	return filepath.Join(d.vault, strconv.FormatUint(uint64(id), 10))
}

func inodeOf(info fs.FileInfo) inode { return inode(info.Sys().(*syscall.Stat_t).Ino) }
