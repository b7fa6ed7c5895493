package agent

import (
	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// sinkQueue is a sink's flume.Queue.
type sinkQueue struct {
	queue.Log
	ranges flume.Ranges
}

// Ranges implements flume.Queue.
func (q *sinkQueue) Ranges() flume.Ranges { return q.ranges }

// identify comes before each Write.
func (q *sinkQueue) identify(d *delivery) {
	q.ranges = q.ranges[:0]
	for _, lease := range d.leases {
		q.ranges = lease.AppendRanges(q.ranges)
	}
}
