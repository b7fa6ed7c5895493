package hdfs

import (
	"crypto/rand"
	"encoding/binary"
	"io"
	"math/bits"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/escape"
)

// sequenceFile is Hadoop's SequenceFile, version 6, of timestamps and bodies.
// With a codec it is compressed by block.
type sequenceFile struct {
	codec *codec
	// text makes values Text, where they would be BytesWritable.
	text bool
}

const (
	keySize = 8
	// syncInterval and sequenceBlockSize are Hadoop's defaults.
	syncInterval      = 100 << 10
	sequenceBlockSize = 1_000_000
)

type sequenceEncoder struct {
	sequenceFile
	w io.Writer
	// sync is where a reader can start: an impossible record length, then the file's random marker.
	sync      [20]byte
	sinceSync int
}

func (f sequenceFile) NewEncoder(w io.Writer) (flume.Encoder, error) {
	e := &sequenceEncoder{sequenceFile: f, w: w, sync: [20]byte{0xff, 0xff, 0xff, 0xff}}
	_, _ = rand.Read(e.sync[4:]) // It never fails.
	valueClass := "org.apache.hadoop.io.BytesWritable"
	if f.text {
		valueClass = "org.apache.hadoop.io.Text"
	}
	header := appendText(appendText([]byte("SEQ\x06"), "org.apache.hadoop.io.LongWritable"), valueClass)
	if f.codec == nil {
		header = append(header, 0, 0)
	} else {
		header = appendText(append(header, 1, 1), f.codec.class())
	}
	const metadataPairs = 0
	_, err := w.Write(append(binary.BigEndian.AppendUint32(header, metadataPairs), e.sync[4:]...))
	return e, err
}

// appendVInt appends n, which is not negative, as Hadoop's WritableUtils does.
func appendVInt(dst []byte, n int) []byte {
	if n < 128 {
		return append(dst, byte(n))
	}
	size := (bits.Len(uint(n)) + 7) / 8
	dst = append(dst, byte(-112-size))
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(n>>shift))
	}
	return dst
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(appendVInt(dst, len(text)), text...)
}

func (e *sequenceEncoder) appendValue(dst, body []byte) []byte {
	if e.text {
		return appendText(dst, body)
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(body))), body...)
}

func (e *sequenceEncoder) Encode(events []flume.Event) error {
	var refused flume.EventErrors
	out, values := borrow(), borrow()
	defer out.release()
	defer values.release()
	block := sequenceBlock{values: values}
	now := time.Now().UnixMilli()
	for i := range events {
		key, body := now, events[i].Body
		if _, timed := events[i].Headers.Get("timestamp"); timed {
			var err error
			key, err = escape.Timestamp(events[i].Headers)
			if err != nil {
				refused = append(refused, flume.EventError{Index: i, Err: err, Rejected: true})
				continue
			}
		}
		if e.codec == nil {
			out.data = e.appendRecord(out.data, key, body)
			continue
		}
		e.addToBlock(&block, key, body)
		if len(values.data) >= sequenceBlockSize {
			out.data = e.appendBlock(out.data, &block)
		}
	}
	if _, err := e.w.Write(e.appendBlock(out.data, &block)); err != nil {
		return err
	}
	return refused.OrNil()
}

func (e *sequenceEncoder) appendRecord(dst []byte, key int64, body []byte) []byte {
	if e.sinceSync >= syncInterval {
		dst, e.sinceSync = append(dst, e.sync[:]...), 0
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(append(dst, 0, 0, 0, 0), keySize)
	dst = e.appendValue(binary.BigEndian.AppendUint64(dst, uint64(key)), body)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-8))
	e.sinceSync += len(dst) - start
	return dst
}

// sequenceBlock is the four columns of a block, which are compressed one by one.
type sequenceBlock struct {
	keySizes, keys, valueSizes []byte
	values                     *buffer
}

func (e *sequenceEncoder) addToBlock(b *sequenceBlock, key int64, body []byte) {
	b.keySizes, b.keys = append(b.keySizes, keySize), binary.BigEndian.AppendUint64(b.keys, uint64(key))
	before := len(b.values.data)
	b.values.data = e.appendValue(b.values.data, body)
	b.valueSizes = appendVInt(b.valueSizes, len(b.values.data)-before)
}

// appendBlock appends b, unless it is empty, and empties it.
func (e *sequenceEncoder) appendBlock(dst []byte, b *sequenceBlock) []byte {
	if len(b.keySizes) == 0 {
		return dst
	}
	packed := borrow()
	defer packed.release()
	dst = appendVInt(append(dst, e.sync[:]...), len(b.keySizes))
	for _, column := range []*[]byte{&b.keySizes, &b.keys, &b.valueSizes, &b.values.data} {
		packed.data = e.codec.compress(packed.data[:0], *column)
		dst, *column = appendText(dst, packed.data), (*column)[:0]
	}
	return dst
}

func (*sequenceEncoder) Close() error { return nil }
