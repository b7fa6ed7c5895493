// Package avrofile cuts an Avro container file into its records without
// decoding them, so that each keeps its exact bytes. Unlike a general Avro
// library it can resume at a block, and allocates by no count that it has not checked.
package avrofile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	// MaxBlockSize bounds a block, before and after decompression.
	MaxBlockSize = 64 << 20
	// SyncSize is the length of the marker that comes before each block.
	SyncSize = 16

	magic         = "Obj\x01"
	maxHeaderSize = 4 << 20
)

var errTooLarge = errors.New("a length is negative or beyond the limit")

// Position is a place between records: the offset of a block, and the records of it that come before.
type Position struct{ Block, Records int64 }

// Reader reads one container file.
type Reader struct {
	// Meta is the header, with the schema's text under avro.schema.
	Meta   map[string]string
	Schema *Schema

	file       io.ReadSeeker
	in         *bufio.Reader
	decompress codec
	sync       [SyncSize]byte

	at        Position
	nextBlock int64
	block     []byte
	left      int64 // records in block
}

// NewReader reads the header of file, which is at its start.
func NewReader(file io.ReadSeeker) (*Reader, error) {
	r := &Reader{Meta: map[string]string{}, file: file, in: bufio.NewReader(file)}
	if start, err := r.in.Peek(len(magic)); string(start) != magic {
		if err == nil || errors.Is(err, io.EOF) {
			err = errors.New("not an Avro container file")
		}
		return nil, err
	}
	if err := r.readHeader(); err != nil {
		return nil, fmt.Errorf("the Avro header: %w", midway(err))
	}
	return r, nil
}

func (r *Reader) readHeader() (err error) {
	_, _ = r.in.Discard(len(magic)) // They were peeked.
	if err = r.readMeta(); err != nil {
		return err
	}
	if _, err = io.ReadFull(r.in, r.sync[:]); err != nil {
		return err
	}
	if r.Schema, err = ParseSchema([]byte(r.Meta["avro.schema"])); err != nil {
		return fmt.Errorf("bad schema: %w", err)
	}
	if r.decompress, err = findCodec(r.Meta["avro.codec"]); err != nil {
		return err
	}
	r.nextBlock, err = r.offset()
	return err
}

func (r *Reader) readMeta() error {
	for room := maxHeaderSize; ; {
		count, err := binary.ReadVarint(r.in)
		if count < 0 && err == nil {
			count = -count
			_, err = binary.ReadVarint(r.in) // The run's size.
		}
		if count == 0 || err != nil {
			return err
		}
		for range count {
			var pair [2][]byte
			for i := range pair {
				if pair[i], err = r.readBytes(room); err != nil {
					return err
				}
				room -= len(pair[i]) + 1
			}
			r.Meta[string(pair[0])] = string(pair[1])
		}
	}
}

func (r *Reader) readBytes(limit int) ([]byte, error) {
	n, err := binary.ReadVarint(r.in)
	if err != nil {
		return nil, err
	}
	if n < 0 || n > int64(limit) {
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
		if _, err := r.file.Seek(p.Block, io.SeekStart); err != nil {
			return err
		}
		r.in.Reset(r.file)
		r.nextBlock = p.Block
	}
	for range p.Records {
		if _, err := r.Next(); err != nil {
			return midway(err)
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
			return nil, fmt.Errorf("the block at byte %d: %w", r.nextBlock, midway(err))
		}
	}
	n, err := r.Schema.measure(r.block)
	if err == nil && r.left == 1 && n < len(r.block) {
		err = errRecord
	}
	if err != nil {
		return nil, fmt.Errorf("the block at byte %d: %w", r.at.Block, err)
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
	stored, err := r.readBytes(MaxBlockSize)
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
	if r.block, err = r.decompress(stored); err != nil {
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

// midway is for where the file must not end.
func midway(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
