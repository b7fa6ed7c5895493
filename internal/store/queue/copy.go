package queue

import "flume-agent/flume"

// Compact trades the caller's reference to a batch of that size for one to a batch of
// the same events that holds at most about three times as much, so that byte limits stay true.
func Compact(batch *flume.Batch, size Size) *flume.Batch {
	const slack = 256
	if batch.Footprint() <= 3*size.Bytes+slack {
		return batch
	}
	defer batch.Release()
	return CopyOf(batch.Events)
}

// CopyOf returns a batch of copies of events, which holds no other batch's memory.
func CopyOf(events []flume.Event) *flume.Batch {
	pairs, bodies := 0, 0
	for i := range events {
		pairs += len(events[i].Headers)
		bodies += len(events[i].Body)
	}
	b := flume.NewBatch(len(events))
	headers, data := b.NewHeaders(pairs), b.Alloc(bodies)[:0]
	for _, e := range events {
		headers, data = append(headers, e.Headers...), append(data, e.Body...)
		b.Add(headers[len(headers)-len(e.Headers):], data[len(data)-len(e.Body):])
	}
	return b
}
