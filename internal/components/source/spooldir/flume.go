package spooldir

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"go.uber.org/zap"

	"flume-agent/internal/format/avro"
)

// flumesTracker is an Avro container file. Its header names the file that Flume
// was reading, and its last record is a long: the offset reached.
const flumesTracker = ".flumespool-main.meta"

// adoptFlumesPosition goes on in the file that Flume left half read.
func (s *spool) adoptFlumesPosition() {
	tracker := filepath.Join(s.TrackerDir, flumesTracker)
	switch b, err := s.flumesBookmark(tracker); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		s.log.Warn("cannot use Flume's position; events may be sent again", zap.String("file", tracker), zap.Error(err))
	case !s.isMarked(b.Name, b.version):
		s.log.Info("going on from Flume's position", zap.String("file", s.path(b.Name)), zap.Int64("offset", b.Safe.Offset))
		s.files[b.Name] = newFile(b, volumeOf(s.Dir))
	}
}

func (s *spool) flumesBookmark(tracker string) (b bookmark, err error) {
	path, offset, written, err := readFlumesTracker(tracker)
	if err != nil {
		return b, err
	}
	content, err := openSnapshot(path)
	if err != nil {
		return b, err
	}
	defer content.close()
	name, err := filepath.Rel(s.Dir, path)
	if err != nil || !filepath.IsLocal(name) || offset < 0 || offset > content.Size || content.Modified > written {
		return b, errors.New("it is not for a file that is in spoolDir now")
	}
	b = bookmark{Name: name, version: content.version, Ends: content.ends, Format: s.deserializer.format(content)}
	b.Safe, err = s.deserializer.fromFlume(content, offset)
	return b, err
}

func readFlumesTracker(tracker string) (path string, offset, written int64, err error) {
	file, err := os.Open(tracker)
	if err != nil {
		return "", 0, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", 0, 0, err
	}
	records, err := avro.NewReader(file)
	if err != nil {
		return "", 0, 0, err
	}
	// A kill may have torn the last record; the one before it still holds.
	for record, err := records.Next(); err == nil; record, err = records.Next() {
		offset, _ = binary.Varint(record)
	}
	path, err = filepath.Abs(records.Meta["file"])
	return path, offset, versionOf(info).Modified, err
}
