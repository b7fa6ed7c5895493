package spooldir

import (
	"errors"
	"os"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"
)

var errRemote = errors.New("the folder is on a network file system")

// hasWriter reports whether any process has the file open for writing. The
// kernel grants a read lease only if none has, and only to the file's owner or with CAP_LEASE.
//
// The lease is given back at once. A writer that opens the file in between waits
// for that, and has the kernel send us SIGIO, which Go ignores.
func hasWriter(file *os.File) (bool, error) {
	fd := file.Fd()
	_, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, err = unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK)
	}
	if !errors.Is(err, unix.EAGAIN) {
		return false, err
	}
	// NFS and SMB also refuse a lease whenever the server has not delegated the file.
	var disk unix.Statfs_t
	if err := unix.Fstatfs(int(fd), &disk); err != nil {
		return false, err
	}
	switch uint32(disk.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false, errRemote
	}
	return true, nil
}

// isBeingWritten is false where the kernel cannot tell, which is logged once.
func (s *spool) isBeingWritten(file *os.File) bool {
	writing, err := hasWriter(file)
	if err != nil {
		s.leaseWarning.Do(func() {
			s.log.Warn("cannot tell whether a writer has a file open, so files should be renamed into spoolDir when they are whole",
				zap.String("file", file.Name()), zap.Error(err))
		})
	}
	return writing
}

// hasNewWriter reports whether a file that has been read is open for writing again.
func (s *spool) hasNewWriter(name string) bool {
	file, err := openFile(s.path(name))
	if err != nil {
		return false
	}
	defer file.Close()
	return s.isBeingWritten(file)
}
