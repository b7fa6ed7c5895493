package interceptor

import (
	"sync"

	"flume-agent/flume"
)

// A scratchPool recycles working memory that grows with the bodies it is used on.
type scratchPool[T any] struct{ pool sync.Pool }

func (p *scratchPool[T]) borrow() *T {
	if scratch, ok := p.pool.Get().(*T); ok {
		return scratch
	}
	return new(T)
}

// giveBack lets go of memory that a rare, huge body has blown up.
func (p *scratchPool[T]) giveBack(scratch *T, largestBody int) {
	const worthKeeping = 256 << 10
	if largestBody <= worthKeeping {
		p.pool.Put(scratch)
	}
}

func largestBody(batch *flume.Batch) (size int) {
	for i := range batch.Events {
		size = max(size, len(batch.Events[i].Body))
	}
	return size
}
