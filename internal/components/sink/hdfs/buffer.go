package hdfs

import "sync"

// buffer is pooled memory. Encoders borrow it for one write, so an open file holds none.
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
