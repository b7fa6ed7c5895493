package flume

// Queue is what a sink may know of its file channel, so that it need not deliver an event twice.
// It is safe for concurrent use, from the sink's Open until its Close returns.
type Queue interface {
	// Ranges identifies the events of the Write that is under way, in their order. It is valid until that returns.
	Ranges() Ranges
	// Dir is a folder that goes with the channel, in which the sink may keep a journal. Other sinks share it.
	Dir() string

	// Holds reports whether all of these events are in the channel, and so will be delivered.
	Holds(ranges Ranges) bool
	// Commit removes events that the sink delivered before a crash. Called in Open, it comes before
	// any take at a start. It passes over events that the channel lacks, or that a sink has taken.
	Commit(ranges Ranges)
	// Sync returns nil once no power failure can undo the commits so far. Those include all of the sink's earlier Writes.
	Sync() error
	// LowMark returns a number below which no event of the series will be taken again,
	// even after a power failure. It follows the commits within about a second.
	LowMark(series uint64) uint64
}

// Range identifies events of a file channel: those of a series that are numbered from From, up to but
// not including To. An event keeps its identity across restarts, and no other event ever gets it, in any
// channel on any host. A channel starts a new series whenever it opens. The numbers rise, with gaps.
type Range struct{ Series, From, To uint64 }

// Len returns the number of events.
func (r Range) Len() int { return int(r.To - r.From) }

// Ranges identifies a sequence of events.
type Ranges []Range

// Add returns the sequence with r's events after it. Like append, it may change rs.
func (rs Ranges) Add(r Range) Ranges {
	last := len(rs) - 1
	switch {
	case r.Len() == 0:
	case last >= 0 && rs[last].Series == r.Series && rs[last].To == r.From:
		rs[last].To = r.To
	default:
		rs = append(rs, r)
	}
	return rs
}

// Slice returns the identities of events[start:end].
func (rs Ranges) Slice(start, end int) (part Ranges) {
	for _, r := range rs {
		if from, to := max(start, 0), min(end, r.Len()); from < to {
			part = append(part, Range{r.Series, r.From + uint64(from), r.From + uint64(to)})
		}
		start, end = start-r.Len(), end-r.Len()
	}
	return part
}
