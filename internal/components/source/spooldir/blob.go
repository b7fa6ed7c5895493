package spooldir

import (
	"cmp"
	"context"
	"io"

	"flume-agent/flume"
)

type blobOptions struct {
	MaxLength int64 `key:"maxBlobLength" default:"100000000" min:"1" max:"2147483647" unit:"bytes" help:"For BLOB, a larger file is split into events of this size."`
}

// blobs makes an event of each file.
type blobs struct {
	blobOptions
	split func(path string)
}

func (blobs) format(*snapshot) string { return string(blobName) }

func (blobs) fromFlume(_ *snapshot, offset int64) (position, error) {
	return position{Offset: offset}, nil
}

func (b blobs) open(_ context.Context, content *snapshot, from position) (decoder, error) {
	if content.Size == 0 {
		return &emptyFile{from}, nil
	}
	_, err := content.Seek(from.Offset, io.SeekStart)
	return &blobDecoder{b, content, from.Offset}, err
}

type blobDecoder struct {
	blobs
	content *snapshot
	offset  int64
}

func (*blobDecoder) headers() flume.Headers { return nil }
func (d *blobDecoder) position() position   { return position{Offset: d.offset} }

func (d *blobDecoder) next(batch *flume.Batch) (flume.Event, error) {
	rest := d.content.Size - d.offset
	if rest <= 0 {
		return flume.Event{}, io.EOF
	}
	body := batch.Alloc(int(min(rest, d.MaxLength)))
	_, err := io.ReadFull(d.content, body)
	if err = cmp.Or(d.content.verify(), err); err != nil {
		return flume.Event{}, err
	}
	d.offset += int64(len(body))
	if d.offset < d.content.Size {
		d.split(d.content.path)
	}
	return flume.Event{Body: body}, nil
}
