package taildir

import "flume-agent/flume"

func (t *tailer) observe() {
	t.metrics.Observe(flume.Metric{
		Name: "LagBytes", Help: "Bytes in a group's files after their safe positions.",
		Labels: []string{"group"}, Read: t.lag,
	})
	t.metrics.GaugeFunc("UnsafeBytes", "Bytes read whose events are not yet safe.", t.unsafeBytes)
	t.metrics.GaugeFunc("OpenFileCount", "Files held open.", func() float64 {
		t.mu.Lock()
		defer t.mu.Unlock()
		return float64(t.openFiles.byUse.Len())
	})
}

func (t *tailer) unsafeBytes() float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle()
	var sum int64
	for f := range t.unsettled {
		sum += max(0, f.read.Offset-f.safe.Offset)
	}
	return float64(sum)
}

// backlog is what lag needs to know of a file, so that it can stat without the lock.
type backlog struct {
	status
	group    *group
	location string
	safe     int64
	// stale says that the file awaits a turn, and may have grown while the channel was full.
	stale bool
}

func (t *tailer) lag() []flume.Point {
	sums := map[*group]int64{}
	for _, b := range t.backlogs() {
		if b.stale {
			if s, err := lookUp(b.location, nil); err == nil && s.id == b.id {
				b.size = s.size
			}
		}
		sums[b.group] += max(0, b.size-b.safe)
	}
	points := make([]flume.Point, len(t.groups))
	for i, g := range t.groups {
		points[i] = flume.Point{Labels: []string{g.name}, Value: float64(sums[g])}
	}
	return points
}

func (t *tailer) backlogs() (all []backlog) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle()
	for _, f := range t.files {
		if f.encoding == unreadable || f.gzip != nil && f.hold != nil {
			continue
		}
		b := backlog{f.status, f.group, f.location, f.position(), f.gzip == nil && (f.queued || f.failing)}
		b.size = max(f.length(), f.end.Offset)
		if b.stale || b.size > b.safe {
			all = append(all, b)
		}
	}
	return all
}
