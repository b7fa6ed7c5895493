package filesystem

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"

	"flume-agent/internal/routine"
	"flume-agent/internal/traversal"
)

// file is a regular file, and the way to open it.
type file struct {
	id   string
	in   *os.Root
	name string
	info fs.FileInfo
}

// version changes whenever the content does. Tools can set the modification time, but not the change time.
func (f file) version() string {
	text := make([]byte, 0, 64)
	for _, n := range [...]int64{f.info.Size(), f.info.ModTime().UnixNano(), changeTime(f.info).UnixNano()} {
		text = append(strconv.AppendInt(text, n, 36), '.')
	}
	return string(strconv.AppendUint(text, identify(f.info).Inode, 36))
}

func (w *walker) visitFile(ctx context.Context, f file) error {
	delete(w.unseen, f.id)
	version := f.version()
	if w.marks[f.id] == version {
		return nil
	}
	if before := w.skipped[f.id]; before.version == version {
		w.refuse(f.id, before)
		return nil
	}
	d := traversal.Document{ID: f.id, URL: w.url(f.id), Modified: f.info.ModTime(), MIMEType: bareType(mime.TypeByExtension(path.Ext(f.id)))}
	unwanted := w.limits.Check(f.info.Size(), d.MIMEType)
	if unwanted == nil {
		var err error
		d.Body, err = f.read(ctx, w.limits.MaxDocumentSize)
		if err != nil {
			return w.trouble(f.id, err)
		}
		if d.MIMEType == "" {
			d.MIMEType = bareType(http.DetectContentType(d.Body))
		}
		unwanted = w.limits.Check(int64(len(d.Body)), d.MIMEType)
	}
	if unwanted != nil {
		w.refuse(f.id, refusal{reason: unwanted, version: version})
		return nil
	}
	w.batch.Add(d)
	w.batch.Mark(f.id, version)
	return nil
}

func bareType(mimeType string) string {
	bare, _, _ := strings.Cut(mimeType, ";")
	return bare
}

// read returns the content, or one byte more than limit of a file that has grown past it.
func (f file) read(ctx context.Context, limit int64) ([]byte, error) {
	if err := awaitClockTick(ctx, changeTime(f.info)); err != nil {
		return nil, err
	}
	// O_NONBLOCK, since the name may have become a pipe.
	opened, err := f.in.OpenFile(f.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if info, err := opened.Stat(); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is no longer a regular file")
	}
	body := make([]byte, f.info.Size()+1)
	n, err := io.ReadFull(opened, body)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return body[:n], nil
	} else if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(body), opened), limit+1))
}

// awaitClockTick waits until a further write would get another change time.
// File times move in ticks, so a write just after the read could otherwise go unnoticed for ever.
func awaitClockTick(ctx context.Context, changed time.Time) error {
	tick := 20 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	if age := time.Since(changed); age.Abs() < tick {
		routine.Sleep(ctx, tick-age)
	}
	return ctx.Err()
}

func changeTime(info fs.FileInfo) time.Time { return time.Unix(statOf(info).Ctim.Unix()) }
