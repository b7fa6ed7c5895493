package avro

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// maxBlockSize bounds a block, before and after decompression.
const maxBlockSize = 64 << 20

var errTooLarge = errors.New("a length is negative or beyond the limit")

// Position is a place between records: the offset of a block, and the records of it that come before.
type Position struct{ Block, Records int64 }

// Reader cuts a container file into its records without decoding them, so that
// each keeps its exact bytes. Unlike goavro's reader it can resume at a block.
type Reader struct {
	// Meta is the header, with the schema's text under SchemaKey.
	Meta   map[string]string
	Schema *Schema

	file       io.ReadSeeker
	in         *bufio.Reader
	decompress decompressor
	sync       [SyncSize]byte

	at        Position
	nextBlock int64
	block     []byte
	left      int64 // records in block
}

// NewReader reads the header of file, which is at its start.
func NewReader(file io.ReadSeeker) (*Reader, error) {
	h, err := readHeader(file)
	if errors.Is(err, errNotContainer) {
		return nil, err
	}
	r := &Reader{Meta: h.meta, file: file, in: bufio.NewReader(file), sync: h.sync}
	if err == nil {
		r.Schema, err = ParseSchema([]byte(h.meta[SchemaKey]))
	}
	if err == nil {
		r.decompress, err = findDecompressor(h.meta[codecKey])
	}
	if err != nil {
		return nil, fmt.Errorf("the Avro header: %w", err)
	}
	return r, r.seek(int64(h.size))
}

func (r *Reader) seek(block int64) error {
	_, err := r.file.Seek(block, io.SeekStart)
	r.in.Reset(r.file)
	r.nextBlock = block
	return err
}

func (r *Reader) readBytes() ([]byte, error) {
	n, err := binary.ReadVarint(r.in)
	if err != nil {
		return nil, err
	}
	if n < 0 || n > maxBlockSize {
		return nil, errTooLarge
	}
	data := make([]byte, n)
	_, err = io.ReadFull(r.in, data)
	return data, err
}

func (r *Reader) offset() (int64, error) {
	offset, err := r.file.Seek(0, io.SeekCurrent)
	return offset - int64(r.in.Buffered()), err
}

// Position returns the place after the last record that Next gave.
func (r *Reader) Position() Position {
	if r.left == 0 {
		return Position{Block: r.nextBlock}
	}
	return r.at
}

// Resume moves a new reader on to p.
func (r *Reader) Resume(p Position) error {
	if p.Block > r.nextBlock {
		if err := r.seek(p.Block); err != nil {
			return err
		}
	}
	for range p.Records {
		if _, err := r.Next(); err != nil {
			return unexpectedEOF(err)
		}
	}
	return nil
}

// Next returns the next record, which nothing will change, or io.EOF. It must not be called after an error.
func (r *Reader) Next() ([]byte, error) {
	for r.left == 0 {
		if _, err := r.in.Peek(1); err != nil {
			return nil, err
		}
		if err := r.readBlock(); err != nil {
			return nil, fmt.Errorf("the block at byte %d: %w", r.nextBlock, unexpectedEOF(err))
		}
	}
	n, ok := r.Schema.measure(r.block)
	if !ok || r.left == 1 && n < len(r.block) {
		return nil, fmt.Errorf("the block at byte %d: a record does not fit the schema", r.at.Block)
	}
	record := r.block[:n:n]
	r.block, r.left, r.at.Records = r.block[n:], r.left-1, r.at.Records+1
	return record, nil
}

func (r *Reader) readBlock() error {
	count, err := binary.ReadVarint(r.in)
	if err != nil {
		return err
	}
	stored, err := r.readBytes()
	if err != nil {
		return err
	}
	var sync [SyncSize]byte
	if _, err := io.ReadFull(r.in, sync[:]); err != nil {
		return err
	}
	if sync != r.sync {
		return errors.New("the sync marker is wrong")
	}
	r.block, err = r.decompress(stored)
	if err != nil {
		return err
	}
	if count < 0 || count > int64(len(r.block))+spareValues || count == 0 && len(r.block) > 0 {
		return fmt.Errorf("%d records cannot take %d bytes", count, len(r.block))
	}
	end, err := r.offset()
	if err == nil {
		r.at, r.nextBlock, r.left = Position{Block: r.nextBlock}, end, count
	}
	return err
}

// unexpectedEOF is for where the file must not end.
func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
