package parquet

import (
	"io"
	"sync"

	pq "github.com/parquet-go/parquet-go"
)

// Convert writes staged rows as one Parquet file, holding about one row group in memory. The same rows always give
// the same file. It leaves out damaged and torn blocks and returns their size. If the preamble cannot be read,
// it writes nothing and the error wraps [ErrDamaged].
func Convert(dst io.Writer, staged io.Reader) (skippedBytes int64, err error) {
	c := converters.Get().(*converter)
	defer c.release()
	c.blocks = blockReader{from: staged, buffer: c.blocks.buffer}
	if c.layout, err = c.blocks.readPreamble(); err != nil {
		return 0, err
	}
	err = c.convert(dst)
	return c.blocks.skipped, err
}

type converter struct {
	layout
	blocks blockReader
	rows   rows
	// sample is the file's first blocks, which are read twice: to choose the encodings, and to be written.
	sample []byte
}

var converters = sync.Pool{New: func() any { return new(converter) }}

// The sample ends at the first of these.
const (
	sampleSize = 512 << 10
	sampleRows = 4096
)

func (c *converter) release() {
	c.blocks.from, c.rows = nil, rows{}
	if cap(c.sample)+cap(c.blocks.buffer) <= 4*sampleSize {
		converters.Put(c)
	}
}

// next decodes the next intact block into c.rows, and returns it, or nil at the end.
func (c *converter) next() []byte {
	for {
		block := c.blocks.next()
		if block == nil || c.rows.decode(block, c.columns) {
			return block
		}
		c.blocks.skipped += int64(headerSize + len(block))
	}
}

func (c *converter) convert(dst io.Writer) error {
	c.rows.leaves = make([][]pq.Value, c.leaves())
	ends, repeats := c.takeSample()
	file := newFile(dst, c.schema(repeats), codecs[c.codec])
	start := 0
	for _, end := range ends {
		c.rows.decode(c.sample[start:end], c.columns)
		if err := file.write(&c.rows); err != nil {
			return err
		}
		start = end
	}
	for c.next() != nil {
		if err := file.write(&c.rows); err != nil {
			return err
		}
	}
	// Rows that could not be read this time must not be left out of a file that looks whole.
	if err := c.blocks.failure(); err != nil {
		return err
	}
	return file.close()
}

// takeSample returns where each sampled block ends, and which leaves repeat enough for a dictionary.
func (c *converter) takeSample() (ends []int, repeats []bool) {
	tallies := make([]tally, len(c.rows.leaves))
	c.sample = c.sample[:0]
	for count := 0; count < sampleRows && len(c.sample) < sampleSize; count += c.rows.count {
		block := c.next()
		if block == nil {
			break
		}
		c.sample = append(c.sample, block...)
		ends = append(ends, len(c.sample))
		for i, values := range c.rows.leaves {
			tallies[i].add(values)
		}
	}
	for i := range tallies {
		repeats = append(repeats, tallies[i].repeats())
	}
	return ends, repeats
}

// tally estimates how many of a leaf's first values are distinct, from a bit for each hash.
type tally struct {
	seen             [tallyBits / 64]uint64
	values, distinct int
}

// With fewer bits, chance alone would make too many values look alike.
const tallyBits = 8 * sampleRows

func (t *tally) add(values []pq.Value) {
	for _, v := range values[:min(len(values), sampleRows-t.values)] {
		if v.IsNull() {
			continue
		}
		hash := v.Uint64()
		if v.Kind() == pq.ByteArray {
			hash = uint64(checksum(v.ByteArray()))
		}
		hash *= 0x9e3779b97f4a7c15
		hash = (hash ^ hash>>32) * 0x9e3779b97f4a7c15 >> 32 % tallyBits
		word, bit := &t.seen[hash/64], uint64(1)<<(hash%64)
		if *word&bit == 0 {
			t.distinct++
		}
		*word |= bit
		t.values++
	}
}

func (t *tally) repeats() bool { return 4*t.distinct < 3*t.values }
