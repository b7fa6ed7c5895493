package hdfs

import "sync"

// buffer is pooled memory. Files borrow it for one write, so an open file holds none.
type buffer struct{ data []byte }

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func borrow() *buffer {
	b, _ := buffers.Get().(*buffer)
	return b
}

func (b *buffer) release() {
	b.data = b.data[:0]
	buffers.Put(b)
}

// spool is what a file's encoder writes to. It passes the bytes on to the buffer of the moment.
type spool struct{ to *buffer }

func (s *spool) Write(p []byte) (int, error) {
	s.to.data = append(s.to.data, p...)
	return len(p), nil
}
