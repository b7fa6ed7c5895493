package taildir

import (
	"container/list"
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// errMoved says that a file is no longer where it was last seen.
var errMoved = errors.New("the file has moved")

// descriptors bounds the number of open files.
type descriptors struct {
	limit int
	byUse list.List // of *file, latest first
}

// descriptorLimit leaves half of what the process may open to the rest of the agent.
func descriptorLimit(wanted int) int {
	var allowed syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &allowed) != nil {
		return wanted
	}
	return int(min(uint64(wanted), allowed.Cur/2))
}

func (d *descriptors) hasRoom() bool { return d.byUse.Len() < d.limit }

func openLog(path string) (*os.File, error) {
	// Without O_NONBLOCK, a named pipe that took the file's place would block us.
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// open makes f.content usable, closing another file if need be.
func (d *descriptors) open(f *file) error {
	if f.isOpen() {
		d.byUse.MoveToFront(f.lastUse)
		return nil
	}
	if !d.hasRoom() {
		d.close(d.leastNeeded())
	}
	opened, err := openLog(f.location)
	if errors.Is(err, fs.ErrNotExist) {
		return errMoved
	} else if err != nil {
		return err
	}
	info, err := opened.Stat()
	if err == nil && statusOf(info).id != f.id {
		err = errMoved
	}
	if err != nil {
		return errors.Join(err, opened.Close())
	}
	d.adopt(f, opened)
	return nil
}

func (d *descriptors) adopt(f *file, opened *os.File) {
	f.content, f.lastUse = contentOf(opened, f), d.byUse.PushFront(f)
}

// leastNeeded spares the file in use, and if it can those that no name may lead back to.
func (d *descriptors) leastNeeded() *file {
	for e := d.byUse.Back(); e != d.byUse.Front(); e = e.Prev() {
		if f, _ := e.Value.(*file); !f.departed {
			return f
		}
	}
	f, _ := d.byUse.Back().Value.(*file)
	return f
}

func (d *descriptors) close(f *file) {
	if f.isOpen() {
		_ = f.content.Close() // It was only read.
		d.byUse.Remove(f.lastUse)
		f.content, f.lastUse = content{}, nil
	}
}
