//go:build torture

package torture

import (
	"bytes"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/linkedin/goavro/v2"
	"github.com/parquet-go/parquet-go"
	"github.com/pierrec/lz4/v4"
)

// reader returns the bodies in a file, up to any damage. None of them uses the agent's code.
type reader func(data []byte) (bodies [][]byte, damage error)

var errTorn = errors.New("an end in the middle of a record")

// readText takes a line that begins with a tab for a part of the event before it.
func readText(data []byte) (bodies [][]byte, damage error) {
	start, end := 0, 0
	for line := range bytes.Lines(data) {
		end += len(line)
		if data[end-1] != '\n' {
			return bodies, errTorn
		}
		if end == len(data) || data[end] != '\t' {
			bodies, start = append(bodies, data[start:end-1]), end
		}
	}
	return bodies, nil
}

func readAvro(data []byte) (bodies [][]byte, damage error) {
	file, err := goavro.NewOCFReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	for file.Scan() {
		record, err := file.Read()
		if err != nil {
			return bodies, err
		}
		bodies = append(bodies, record.(map[string]any)["body"].([]byte))
	}
	return bodies, file.Err()
}

func readParquet(data []byte) (bodies [][]byte, damage error) {
	type row struct {
		Body []byte `parquet:"body,optional"`
	}
	rows, err := parquet.Read[row](bytes.NewReader(data), int64(len(data)))
	for _, r := range rows {
		bodies = append(bodies, r.Body)
	}
	return bodies, err
}

// unpacker reads one of the compressed streams that follow each other in a file, or several.
type unpacker func(in *bytes.Buffer) (io.Reader, error)

var codecs = []struct {
	name   string
	unpack unpacker
}{
	{"gzip", func(in *bytes.Buffer) (io.Reader, error) { return gzip.NewReader(in) }},
	{"deflate", func(in *bytes.Buffer) (io.Reader, error) { return zlib.NewReader(in) }},
	{"bzip2", func(in *bytes.Buffer) (io.Reader, error) { return bzip2.NewReader(in), nil }},
	{"zstd", func(in *bytes.Buffer) (io.Reader, error) {
		return zstd.NewReader(io.MultiReader(in), zstd.WithDecoderConcurrency(1)) // A bare buffer would never be emptied.
	}},
	{"snappy", inBlocks(snappy.DecodeStrict)},
	{"lz4", inBlocks(func(plain, packed []byte) ([]byte, error) {
		_, err := lz4.UncompressBlock(packed, plain)
		return plain, err
	})},
}

// inBlocks reads Hadoop's framing: each block follows its size before and after compression.
func inBlocks(decode func(plain, packed []byte) ([]byte, error)) unpacker {
	return func(in *bytes.Buffer) (io.Reader, error) {
		f := fields{in: in}
		size, packed := f.int32(), f.next(f.int32())
		if f.err != nil || size == 0 {
			return nil, errTorn
		}
		plain, err := decode(make([]byte, size), packed)
		return bytes.NewReader(plain), err
	}
}

func (unpack unpacker) all(data []byte) ([]byte, error) {
	var plain bytes.Buffer
	for in := bytes.NewBuffer(data); in.Len() > 0; {
		stream, err := unpack(in)
		if err == nil {
			_, err = plain.ReadFrom(stream)
		}
		if err != nil {
			return plain.Bytes(), err
		}
	}
	return plain.Bytes(), nil
}

func readPacked(unpack unpacker) reader {
	return func(data []byte) ([][]byte, error) {
		text, err := unpack.all(data)
		bodies, damage := readText(text)
		return bodies, cmp.Or(err, damage)
	}
}

// readSequence reads a SequenceFile of BytesWritable values, which is compressed by block if there is an unpacker.
func readSequence(unpack unpacker) reader {
	const markerSize, keySize, syncEscape = 16, 8, 1<<32 - 1
	return func(data []byte) (bodies [][]byte, damage error) {
		f := fields{in: bytes.NewBuffer(data)}
		_, _, _, _ = f.next(len("SEQ6")), f.text(), f.text(), f.next(2) // The classes of key and value, and two flags.
		if unpack != nil {
			f.text()
		}
		_, marker := f.int32(), f.next(markerSize)
		for f.err == nil && f.in.Len() > 0 {
			switch {
			case f.int32() != syncEscape:
				_, _, value := f.int32(), f.next(keySize), f.next(f.int32())
				if f.err == nil {
					bodies = append(bodies, value)
				}
			case !bytes.Equal(f.next(markerSize), marker):
				return bodies, errTorn
			case unpack != nil:
				count, _, _, _, packed := f.vint(), f.text(), f.text(), f.text(), f.text()
				column, err := unpack.all(packed)
				values := fields{bytes.NewBuffer(column), cmp.Or(f.err, err)}
				for range count {
					if value := values.next(values.int32()); values.err == nil {
						bodies = append(bodies, value)
					}
				}
				f.err = cmp.Or(f.err, values.err)
			}
		}
		return bodies, f.err
	}
}

// fields reads Hadoop's encodings. After an error they are all empty.
type fields struct {
	in  *bytes.Buffer
	err error
}

func (f *fields) next(size int) []byte {
	if f.err == nil && size > f.in.Len() {
		f.err = errTorn
	}
	if f.err != nil {
		return nil
	}
	return f.in.Next(size)
}

func (f *fields) unsigned(size int) (n int) {
	for _, b := range f.next(size) {
		n = int(uint32(n<<8) | uint32(b))
	}
	return n
}

func (f *fields) int32() int { return f.unsigned(4) }

func (f *fields) vint() int {
	first := f.unsigned(1)
	if first < 128 {
		return first
	}
	return f.unsigned(max(0, 144-first))
}

func (f *fields) text() []byte { return f.next(f.vint()) }
