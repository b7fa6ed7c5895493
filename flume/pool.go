package flume

import (
	"math/bits"
	"sync"
)

// chunk boxes a slice, so that pooling it does not allocate.
type chunk[T any] struct{ data []T }

// pool recycles slices in classes of size, so that a small batch never pins the memory of a large one.
type pool[T any] [92]sync.Pool

// sizeOf returns a class's number of elements, which is at most 1<<24. From 4 on,
// there are four classes to each doubling, so that at most a fifth of a chunk is wasted.
func sizeOf(class int) int {
	if class < 3 {
		return class + 1
	}
	return (4 + (class+1)%4) << ((class - 3) / 4)
}

// classOf returns the smallest class that holds n elements.
func classOf(n int) int {
	last := max(n, 1) - 1
	shift := max(bits.Len(uint(last))-3, 0)
	return 4*shift + last>>shift
}

var (
	bytePool   pool[byte]
	eventPool  pool[Event]
	headerPool pool[Header]
)

// get returns an empty chunk with room for n elements.
func (p *pool[T]) get(n int) *chunk[T] {
	class := classOf(n)
	if class >= len(p) {
		return &chunk[T]{make([]T, 0, n)}
	}
	if c, ok := p[class].Get().(*chunk[T]); ok {
		return c
	}
	return &chunk[T]{make([]T, 0, sizeOf(class))}
}

func (p *pool[T]) put(c *chunk[T]) {
	if class := classOf(cap(c.data)+1) - 1; class >= 0 && class < len(p) {
		c.data = c.data[:0]
		p[class].Put(c)
	}
}

// arena hands out pieces of pooled chunks, which all go back at once.
type arena[T any] struct {
	chunks []*chunk[T]
	held   int
}

// maxArenaStep stops an arena's doubling, so that a large one wastes little.
const maxArenaStep = 256 << 10

func (a *arena[T]) alloc(p *pool[T], n int) []T {
	last := len(a.chunks) - 1
	if last < 0 || cap(a.chunks[last].data)-len(a.chunks[last].data) < n {
		a.grow(p, max(n, min(a.held, maxArenaStep)))
		last++
	}
	c := a.chunks[last]
	start := len(c.data)
	c.data = c.data[:start+n]
	return c.data[start : start+n : start+n]
}

func (a *arena[T]) grow(p *pool[T], n int) {
	c := p.get(n)
	a.chunks = append(a.chunks, c)
	a.held += cap(c.data)
}

func (a *arena[T]) release(p *pool[T], wipe func([]T)) {
	for _, c := range a.chunks {
		wipe(c.data)
		p.put(c)
	}
	clear(a.chunks)
	*a = arena[T]{chunks: a.chunks[:0]}
}
