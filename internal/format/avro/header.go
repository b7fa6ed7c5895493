package avro

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"flume-agent/internal/format/wire"
)

const (
	// SyncSize is the length of the marker that comes before each block.
	SyncSize = 16
	// SchemaKey is where a container's metadata has the schema's text.
	SchemaKey = "avro.schema"

	codecKey = "avro.codec"
	magic    = "Obj\x01"
	// maxHeaderSize has room for a schema of 4 MiB.
	maxHeaderSize = 4<<20 + 64<<10
)

// headerCodec stands in for goavro's OCFReader and OCFWriter, which know neither
// bzip2, xz nor zstandard, and allocate whatever length a header declares.
var headerCodec = Codec{MaxValues: 1 << 16, Schema: `{"type":"record","name":"Header","fields":[
	{"name":"magic","type":{"type":"fixed","name":"Magic","size":4}},
	{"name":"meta","type":` + MetadataSchema + `},
	{"name":"sync","type":{"type":"fixed","name":"Sync","size":16}}]}`}

var errNotContainer = errors.New("not an Avro container file")

// AppendHeader appends the header of a container file whose blocks are compressed with codec.
func AppendHeader(dst []byte, schema, codec string, sync [SyncSize]byte) []byte {
	meta := []any{Fields{"key": SchemaKey, "value": schema}, Fields{"key": codecKey, "value": codec}}
	return headerCodec.Append(dst, Fields{"magic": magic, "meta": meta, "sync": sync[:]})
}

type header struct {
	meta map[string]string
	sync [SyncSize]byte
	size int
}

// readHeader reads ever more of file until it has the header, which does not declare its size.
func readHeader(file io.Reader) (header, error) {
	var start bytes.Buffer
	for size := 4 << 10; ; size = min(4*size, maxHeaderSize) {
		if _, err := start.ReadFrom(io.LimitReader(file, int64(size-start.Len()))); err != nil {
			return header{}, err
		}
		h, err := decodeHeader(start.Bytes())
		switch {
		case !errors.Is(err, wire.ErrTruncated):
			return h, err
		case start.Len() < size:
			return h, io.ErrUnexpectedEOF
		case size == maxHeaderSize:
			return h, fmt.Errorf("it is over %d bytes long", maxHeaderSize)
		}
	}
}

func decodeHeader(data []byte) (header, error) {
	if !bytes.HasPrefix(data, []byte(magic)) {
		return header{}, errNotContainer
	}
	record, size, err := headerCodec.Decode(data)
	if err != nil {
		return header{}, err
	}
	h := header{meta: map[string]string{}, sync: [SyncSize]byte(record["sync"].([]byte)), size: size}
	for _, item := range record["meta"].([]any) {
		entry := item.(Fields)
		h.meta[entry["key"].(string)] = string(entry["value"].([]byte))
	}
	return h, nil
}
