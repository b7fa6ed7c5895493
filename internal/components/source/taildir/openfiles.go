package taildir

import (
	"container/list"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"flume-agent/internal/store/descriptors"
)

// errMoved says that a file is no longer where it was last seen.
var errMoved = errors.New("the file has moved")

// leastOpenFiles is what a source may open whatever others hold: a file, and another to compare it with.
const leastOpenFiles = 2

// openFiles bounds the number of open files, by maxOpenFiles and the source's share of descriptors.
type openFiles struct {
	wanted int
	share  *descriptors.Share
	byUse  list.List // of *file, latest first
}

// room returns how many more files may be opened. It is negative if too many are.
func (o *openFiles) room() int {
	granted := o.share.Reserve(o.wanted)
	o.share.Hold(o.byUse.Len())
	return max(granted, leastOpenFiles) - o.byUse.Len()
}

// shrink closes the files that are too many, except those that no name may lead back to.
func (o *openFiles) shrink() {
	for o.room() < 0 && !o.leastNeeded().departed {
		o.close(o.leastNeeded())
	}
}

func openLog(path string) (*os.File, error) {
	// Without O_NONBLOCK, a named pipe that took the file's place would block us.
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// open makes f.content usable, closing another file if need be.
func (o *openFiles) open(f *file) error {
	if f.isOpen() {
		o.byUse.MoveToFront(f.lastUse)
		return nil
	}
	if o.room() <= 0 {
		o.close(o.leastNeeded())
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
	o.adopt(f, opened)
	return nil
}

func (o *openFiles) adopt(f *file, opened *os.File) {
	f.content, f.lastUse = contentOf(opened, f), o.byUse.PushFront(f)
	o.share.Hold(o.byUse.Len())
}

// leastNeeded spares the file in use, and if it can those that no name may lead back to.
func (o *openFiles) leastNeeded() *file {
	for e := o.byUse.Back(); e != o.byUse.Front(); e = e.Prev() {
		if f, _ := e.Value.(*file); !f.departed {
			return f
		}
	}
	f, _ := o.byUse.Back().Value.(*file)
	return f
}

func (o *openFiles) close(f *file) {
	if f.isOpen() {
		_ = f.content.Close() // It was only read.
		o.byUse.Remove(f.lastUse)
		o.share.Hold(o.byUse.Len())
		f.content, f.lastUse = content{}, nil
	}
}
