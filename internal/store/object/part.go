package object

import (
	"crypto/md5"
	"io"
	"io/fs"
	"sync"
)

const blockSize = 64 << 10

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// part is the body of one request. It is made of blocks, so that it takes only the memory that it fills.
type part struct {
	size int64
	// mu is against the HTTP transport, which may go on reading after an early reply, and so after free.
	mu     sync.Mutex
	blocks []*[blockSize]byte
}

func (p *part) append(data []byte) {
	for len(data) > 0 {
		used := p.size % blockSize
		if used == 0 {
			block, _ := blocks.Get().(*[blockSize]byte)
			p.blocks = append(p.blocks, block)
		}
		n := copy(p.blocks[len(p.blocks)-1][used:], data)
		data, p.size = data[n:], p.size+int64(n)
	}
}

// ReadAt serves reader, which never asks for more than there is.
func (p *part) ReadAt(to []byte, offset int64) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.blocks == nil {
		return 0, fs.ErrClosed
	}
	for n < len(to) {
		at := offset + int64(n)
		n += copy(to[n:], p.blocks[at/blockSize][at%blockSize:])
	}
	return n, nil
}

func (p *part) reader() *io.SectionReader { return io.NewSectionReader(p, 0, p.size) }

// digest is the MD5 by which the store checks what arrived. It is the one checksum that every store takes.
func (p *part) digest() []byte {
	hash := md5.New()
	for i, block := range p.blocks {
		hash.Write(block[:min(blockSize, p.size-int64(i)*blockSize)])
	}
	return hash.Sum(nil)
}

func (p *part) free() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, block := range p.blocks {
		blocks.Put(block)
	}
	p.blocks = nil
}
