package parquet

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
)

const (
	// A row group is held in memory until it is whole, and ends at the first of these.
	groupStored = 16 << 20
	groupPlain  = 128 << 20
	groupRows   = 1 << 20

	// The leaves share this much for their open pages, and as much for their dictionaries.
	leafBudget    = 2 << 20
	maxPage       = 256 << 10
	maxDictionary = 512 << 10
	// Even a small dictionary takes the library 80 KiB.
	mostDictionaries = 64
)

// The default pool's chunks are so large that a file of many columns would take several times its row group.
var pageBuffers = pq.NewChunkBufferPool(8 << 10)

// file writes rows into row groups.
type file struct {
	dst    *bufio.Writer
	out    redirect
	writer *pq.GenericWriter[any]
	leaves []leaf
	// pageSize is in plain bytes.
	pageSize int

	// start, plain and rows are those of the open row group.
	start       int64
	plain, rows int
	// bounds has, for each finished row group, those of its leaves.
	bounds [][]bounds
}

type leaf struct {
	*pq.ColumnWriter
	text bool
	// unflushed is the plain size of the open page.
	unflushed int
	bounds    bounds
}

type redirect struct{ io.Writer }

func newFile(dst io.Writer, schema *pq.Schema, codec compress.Codec) *file {
	paths := schema.Columns()
	share := leafBudget / len(paths)
	f := &file{dst: bufio.NewWriterSize(dst, 32<<10), leaves: make([]leaf, len(paths)), pageSize: min(share, maxPage)}
	f.out.Writer = f.dst
	options := []pq.WriterOption{
		schema, pq.Compression(codec), pq.ColumnPageBuffers(pageBuffers), pq.WriteBufferSize(0),
		pq.PageBufferSize(f.pageSize), pq.DictionaryMaxBytes(int64(min(share, maxDictionary))),
		// Every reader knows the first version, and takes a page's bounds from the index if it wants them.
		pq.DataPageVersion(1), pq.DataPageStatistics(false),
	}
	for i, path := range paths {
		if column, _ := schema.Lookup(path...); column.Node.Type().Kind() == pq.ByteArray {
			// The library would keep the least and greatest strings whole, however long they are.
			options = append(options, pq.SkipPageBounds(path...))
			f.leaves[i].text = true
		}
	}
	f.writer = pq.NewGenericWriter[any](&f.out, options...)
	for i, w := range f.writer.ColumnWriters() {
		f.leaves[i].ColumnWriter = w
	}
	return f
}

func (f *file) write(r *rows) error {
	if r.count == 0 {
		return nil
	}
	for i, values := range r.leaves {
		l, size := &f.leaves[i], 8*len(values)
		if l.text {
			size = 4*len(values) + l.bounds.widen(values)
		}
		if _, err := l.WriteRowValues(values); err != nil {
			return err
		}
		f.plain, l.unflushed = f.plain+size, l.unflushed+size
		// The library checks a dictionary's size only at the end of a page, whose own size leaves out the strings.
		if l.text && l.unflushed >= f.pageSize {
			l.unflushed = 0
			if err := l.Flush(); err != nil {
				return err
			}
		}
	}
	f.rows += r.count
	// Size visits every leaf, and a group is never stored larger than about its plain size.
	if f.rows >= groupRows || f.plain >= groupPlain || f.plain >= groupStored && f.writer.Size()-f.start >= groupStored {
		return f.endGroup()
	}
	return nil
}

func (f *file) endGroup() error {
	if f.rows == 0 {
		return nil
	}
	group := make([]bounds, len(f.leaves))
	for i := range f.leaves {
		group[i], f.leaves[i].bounds, f.leaves[i].unflushed = f.leaves[i].bounds, bounds{}, 0
	}
	err := f.writer.Flush()
	f.bounds, f.start, f.plain, f.rows = append(f.bounds, group), f.writer.Size(), 0, 0
	return err
}

// close writes the library's footer with the bounds of strings added.
func (f *file) close() error {
	if err := f.endGroup(); err != nil {
		return err
	}
	var tail bytes.Buffer
	f.out.Writer = &tail
	if err := f.writer.Close(); err != nil {
		return err
	}
	metadata := f.writer.File().Metadata()
	for i, group := range f.bounds {
		for j := range group {
			group[j].describe(&metadata.RowGroups[i].Columns[j].MetaData.Statistics)
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
	if err != nil {
		return err
	}
	// A file ends with its page indexes, the footer, the footer's length and the magic.
	trailer := tail.Bytes()[tail.Len()-8:]
	indexes := tail.Bytes()[:tail.Len()-8-int(binary.LittleEndian.Uint32(trailer))]
	binary.LittleEndian.PutUint32(trailer, uint32(len(footer)))
	for _, part := range [][]byte{indexes, footer, trailer} {
		// Flush returns the first error.
		_, _ = f.dst.Write(part)
	}
	return f.dst.Flush()
}
