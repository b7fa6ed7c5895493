package taildir

import (
	"cmp"
	"slices"

	"flume-agent/flume"
)

// laggingShown is how many of a group's files the status page names.
const laggingShown = 5

func (t *tailer) observe() {
	t.metrics.Observe(flume.Metric{
		Name: "LagBytes", Help: "Bytes in a group's files after their safe positions.",
		Labels: []string{"group"}, Read: t.lag,
	})
	t.metrics.Observe(flume.Metric{
		Name: "FileLagBytes", Help: "The same for each of the files that lag most.",
		Labels: []string{"group", "file"}, PageOnly: true, Read: t.mostLagging,
	})
	t.metrics.Observe(flume.Metric{
		Name: "MatchedFileCount", Help: "Files that a group matches now.", Labels: []string{"group"},
		Read: func() []flume.Point { return t.byGroup(t.count(func(f *file) bool { return !f.departed })) },
	})
	t.metrics.Observe(flume.Metric{
		Name: "StuckFileCount", Help: "Files that cannot be read now.", Labels: []string{"group"},
		Read: func() []flume.Point { return t.byGroup(t.count(func(f *file) bool { return f.failing })) },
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

func (b backlog) lag() int64 {
	if b.stale {
		if s, err := lookUp(b.location, nil); err == nil && s.id == b.id {
			b.size = s.size
		}
	}
	return max(0, b.size-b.safe)
}

func (t *tailer) lag() []flume.Point {
	sums := map[*group]int64{}
	for _, b := range t.backlogs() {
		sums[b.group] += b.lag()
	}
	return t.byGroup(sums)
}

func (t *tailer) mostLagging() (worst []flume.Point) {
	files := map[*group][]flume.Point{}
	for _, b := range t.backlogs() {
		if lag := b.lag(); lag > 0 {
			files[b.group] = append(files[b.group], flume.Point{Labels: []string{b.group.name, b.location}, Value: float64(lag)})
		}
	}
	for _, g := range t.groups {
		slices.SortFunc(files[g], func(a, b flume.Point) int {
			return cmp.Or(cmp.Compare(b.Value, a.Value), slices.Compare(a.Labels, b.Labels))
		})
		worst = append(worst, files[g][:min(len(files[g]), laggingShown)]...)
	}
	return worst
}

func (t *tailer) count(match func(*file) bool) map[*group]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := map[*group]int64{}
	for _, f := range t.files {
		if match(f) {
			counts[f.group]++
		}
	}
	return counts
}

func (t *tailer) byGroup(values map[*group]int64) []flume.Point {
	points := make([]flume.Point, len(t.groups))
	for i, g := range t.groups {
		points[i] = flume.Point{Labels: []string{g.name}, Value: float64(values[g])}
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
