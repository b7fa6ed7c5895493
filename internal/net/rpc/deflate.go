package rpc

import (
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
)

// deflateConn is one zlib stream each way, flushed after every write.
type deflateConn struct {
	net.Conn
	reader  io.Reader
	writer  *zlib.Writer
	pending buffer
}

// buffer gathers the compressor's many small writes into one for the socket.
type buffer []byte

func (b *buffer) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	return len(p), nil
}

func newDeflateConn(conn net.Conn, level int) (*deflateConn, error) {
	c := &deflateConn{Conn: conn}
	var err error
	c.writer, err = zlib.NewWriterLevel(&c.pending, level)
	return c, err
}

func (c *deflateConn) Read(p []byte) (n int, err error) {
	if c.reader == nil {
		// This reads the stream's header, which the peer sends only with its first message.
		c.reader, err = zlib.NewReader(c.Conn)
		if err != nil {
			c.reader = nil
			return 0, explainInflate(err)
		}
	}
	n, err = c.reader.Read(p)
	return n, explainInflate(err)
}

func explainInflate(err error) error {
	if _, corrupt := errors.AsType[flate.CorruptInputError](err); corrupt || errors.Is(err, zlib.ErrHeader) {
		return fmt.Errorf("the peer's data is not a sound deflate stream; compression-type must be the same on both sides: %w", err)
	}
	return err
}

func (c *deflateConn) Write(p []byte) (int, error) {
	c.pending = c.pending[:0]
	if _, err := c.writer.Write(p); err != nil {
		return 0, err
	}
	if err := c.writer.Flush(); err != nil {
		return 0, err
	}
	if _, err := c.Conn.Write(c.pending); err != nil {
		return 0, err
	}
	return len(p), nil
}
