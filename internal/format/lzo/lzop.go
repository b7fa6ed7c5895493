// Package lzo writes lzop files. The compressor is written from the description
// of the LZO1X stream in Linux's Documentation/staging/lzo.rst.
package lzo

import (
	"encoding/binary"
	"hash/adler32"
	"io"
	"sync"
)

const (
	magic = "\x89LZO\x00\r\n\x1a\n"
	// blockSize is lzop's own, and the size of the buffers in Hadoop's readers.
	blockSize = 256 << 10
	// A block starts with its plain size, its stored size, and the checksum of the plain bytes.
	blockHeaderSize = 12
)

type workspace struct {
	compressor
	plain [blockSize]byte
	block []byte
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Convert writes all of plain as one lzop file. The same input always gives the same file.
func Convert(dst io.Writer, plain io.Reader) error {
	if _, err := dst.Write(fileHeader()); err != nil {
		return err
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for more := true; more; {
		n, err := fill(plain, w.plain[:])
		if err != nil {
			return err
		}
		more = n == blockSize
		w.block = w.appendBlock(w.block[:0], w.plain[:n])
		if !more {
			// A plain size of zero ends the file.
			w.block = binary.BigEndian.AppendUint32(w.block, 0)
		}
		if _, err := dst.Write(w.block); err != nil {
			return err
		}
	}
	return nil
}

// fill differs from io.ReadFull in that a reader's own io.ErrUnexpectedEOF is not taken for the end.
func fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var got int
		got, err = r.Read(p[n:])
		n += got
	}
	if err == io.EOF {
		err = nil
	}
	return n, err
}

func fileHeader() []byte {
	// The versions are old enough for every Hadoop reader, and the flags are the fewest that give checksums.
	fields := []byte{
		0x10, 0x10, // lzop's version
		0x20, 0x50, // the library's version
		0x09, 0x40, // the version needed to extract
		1, 5, // the method, LZO1X-1, and its level
		0, 0, 0, 1, // flags: each block has an Adler-32 of its plain bytes
		0, 0, 0x81, 0xa4, // a regular file of mode 0644
		0, 0, 0, 0, 0, 0, 0, 0, // no modification time
		0, // no name
	}
	return binary.BigEndian.AppendUint32(append([]byte(magic), fields...), adler32.Checksum(fields))
}

func (c *compressor) appendBlock(dst, plain []byte) []byte {
	if len(plain) == 0 {
		return dst
	}
	start := len(dst) + blockHeaderSize
	dst = c.compress(append(dst, make([]byte, blockHeaderSize)...), plain)
	if len(dst)-start >= len(plain) {
		// Equal sizes tell a reader that the block is stored as it is.
		dst = append(dst[:start], plain...)
	}
	header := dst[start-blockHeaderSize:]
	binary.BigEndian.PutUint32(header, uint32(len(plain)))
	binary.BigEndian.PutUint32(header[4:], uint32(len(dst)-start))
	binary.BigEndian.PutUint32(header[8:], adler32.Checksum(plain))
	return dst
}
