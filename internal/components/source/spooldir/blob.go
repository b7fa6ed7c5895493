package spooldir

import (
	"cmp"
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

func (b blobs) open(content *snapshot, from position) (decoder, error) {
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

func (d *blobDecoder) next(batch *flume.Batch) ([]byte, error) {
	rest := d.content.Size - d.offset
	if rest <= 0 {
		return nil, io.EOF
	}
	body := batch.Alloc(int(min(rest, d.MaxLength)))
	_, err := io.ReadFull(d.content, body)
	if err = cmp.Or(d.content.verify(), err); err != nil {
		return nil, err
	}
	d.offset += int64(len(body))
	if d.offset < d.content.Size {
		d.split(d.content.path)
	}
	return body, nil
}
