package dfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"flume-agent/internal/routine"
)

func (*cluster) CheckPath(name string) error {
	if strings.Contains(name, ":") || strings.Contains(name, "/.snapshot/") {
		return errors.New("HDFS allows no colon in a path, and no folder named .snapshot")
	}
	return checkPath(name)
}

func (c *cluster) Create(name string) (file File, err error) {
	err = c.call(func(s *session) error {
		if err := c.makeFolder(s, path.Dir(name)); err != nil {
			return err
		}
		w, err := s.CreateFile(name, s.defaults.Replication, s.defaults.BlockSize, 0o666&^c.files.umask)
		if err == nil {
			err = restoreKey(c.kms, w)
		}
		if !answered(err) {
			return fmt.Errorf("%w; %w", err, ErrMaybeCreated)
		}
		if err == nil {
			s.users.Add(1)
			inode, _ := s.inodeOf(name) // Without it, a deletion passes for a move.
			file = &remoteFile{cluster: c, session: s, w: w, name: name, inode: inode}
		}
		return err
	})
	return file, err
}

func (c *cluster) makeFolder(s *session, name string) error {
	info, err := s.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		if err := s.MkdirAll(name, 0o777&^c.files.umask); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		info, err = s.Stat(name)
	}
	if err != nil {
		return err
	}
	if status, _ := info.Sys().(*hdfs.FileStatus); status.GetEcPolicy() != nil {
		return fmt.Errorf("%s is erasure coded, and HDFS cannot sync such files: %w", name, errors.ErrUnsupported)
	}
	return nil
}

func (c *cluster) Open(name string) (file io.ReadSeekCloser, err error) {
	err = c.call(func(s *session) error {
		r, err := s.Open(name)
		if err == nil {
			err = restoreKey(c.kms, r)
		}
		if err == nil {
			_ = r.SetDeadline(c.deadline()) // It only records the time.
			s.users.Add(1)
			file = remoteReader{r, s}
		}
		return err
	})
	return file, err
}

type remoteReader struct {
	*hdfs.FileReader
	session *session
}

func (r remoteReader) Close() error {
	defer r.session.release()
	return r.FileReader.Close()
}

func (c *cluster) Reclaim(name string) (size int64, err error) {
	err = c.call(func(s *session) error {
		if closed, err := s.RecoverLease(name); err != nil {
			return err
		} else if !closed {
			return ErrBusy
		}
		info, err := s.Stat(name)
		if err == nil {
			size = info.Size()
		}
		return err
	})
	return size, err
}

func (c *cluster) Truncate(name string, size int64) error {
	return c.call(func(s *session) error {
		done, err := s.Truncate(name, size)
		if err != nil || done {
			return err
		}
		// A Reclaim before the datanode's next heartbeat would start a second recovery, whose
		// failure makes the namenode drop those of other files too.
		const overAHeartbeat = 4 * time.Second
		routine.Sleep(c.life.Load(), overAHeartbeat)
		return ErrBusy
	})
}

func (c *cluster) Rename(from, to string) error {
	return c.call(func(s *session) error {
		// The library's Rename would replace the file.
		if _, err := s.Stat(to); err == nil {
			return &fs.PathError{Op: "rename", Path: to, Err: fs.ErrExist}
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if path.Dir(from) != path.Dir(to) {
			if err := c.makeFolder(s, path.Dir(to)); err != nil {
				return err
			}
		}
		return s.Rename(from, to)
	})
}

func (c *cluster) Remove(name string) error {
	return c.call(func(s *session) error { return s.Remove(name) })
}

type remoteFile struct {
	cluster *cluster
	session *session
	w       *hdfs.FileWriter
	name    string
	// inode is 0 if it is not known.
	inode              uint64
	size, syncedBlocks int64
}

func (f *remoteFile) Write(data []byte) (written int, err error) {
	// The library copies what it is given into a buffer that never shrinks.
	for piece := range slices.Chunk(data, 32<<10) {
		_ = f.w.SetDeadline(f.cluster.deadline())
		n, err := f.w.Write(piece)
		written, f.size = written+n, f.size+int64(n)
		if err != nil {
			return written, f.cluster.retireIfBroken(f.session, err)
		}
	}
	return written, nil
}

func (f *remoteFile) End() (int64, error) { return f.size, nil }

func (f *remoteFile) Sync() error {
	_ = f.w.SetDeadline(f.cluster.deadline())
	// An idle pipeline sends heartbeats, which a deadline left behind would stop.
	defer f.w.SetDeadline(time.Time{}) //nolint:errcheck // A broken connection fails the next call.
	sync := f.w.Sync
	if f.blocks() > f.syncedBlocks {
		// The namenode must hear that a block has data. If it restarts, and the lease
		// is recovered before the datanodes report, it drops a last block that it believes empty.
		sync, f.syncedBlocks = f.w.Hsync, f.blocks()
	}
	return f.cluster.retireIfBroken(f.session, sync())
}

func (f *remoteFile) blocks() int64 {
	blockSize := f.session.defaults.BlockSize
	return (f.size + blockSize - 1) / blockSize
}

func (f *remoteFile) Close() error {
	defer f.session.release()
	_ = f.w.SetDeadline(f.cluster.deadline())
	err := f.w.Close()
	// The namenode closes a file only when a datanode has reported its last block.
	for wait := time.Millisecond; errors.Is(err, hdfs.ErrReplicating) && wait < time.Second; wait *= 2 {
		time.Sleep(wait)
		err = f.w.Close()
	}
	err = f.cluster.retireIfBroken(f.session, err)
	if err != nil && f.deleted() {
		return ErrDeleted
	}
	return err
}

// deleted asks the namenode, whose errors to the writer of a deleted file differ by call and by version.
func (f *remoteFile) deleted() bool {
	// A file keeps its inode when it is moved. A router knows no inodes, so the name is asked for too.
	err := f.cluster.call(func(s *session) error {
		if inode, err := s.inodeOf(f.name); f.inode == 0 || inode == f.inode {
			return nil
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		_, err := s.Stat(fmt.Sprint("/.reserved/.inodes/", f.inode))
		return err
	})
	return errors.Is(err, fs.ErrNotExist)
}

func (s *session) inodeOf(name string) (uint64, error) {
	info, err := s.Stat(name)
	if err != nil {
		return 0, err
	}
	status, _ := info.Sys().(*hdfs.FileStatus)
	return status.GetFileId(), nil
}
