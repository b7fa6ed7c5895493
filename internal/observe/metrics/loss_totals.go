package metrics

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"flume-agent/flume"
)

// Owner names the component that a set belongs to. It is empty for the agent's own.
type Owner struct{ Kind, Name string }

// LossRecord is what one component has lost for one reason.
type LossRecord struct {
	Owner Owner
	flume.Loss
	// Times counts the losses, those of unknown size included. Message is that of the last.
	Times       int64
	Message     string
	First, Last time.Time
}

// LossRecords returns the losses so far, also those of children that are gone, in the order in which they began.
func (s *Set) LossRecords() []LossRecord {
	s.losses.mu.Lock()
	defer s.losses.mu.Unlock()
	return slices.Clone(s.losses.records)
}

// Losses returns the totals so far, in order of reason.
func (s *Set) Losses() (totals []flume.Loss) {
	for _, r := range slices.SortedFunc(slices.Values(s.LossRecords()), func(a, b LossRecord) int { return cmp.Compare(a.Reason, b.Reason) }) {
		if len(totals) == 0 || totals[len(totals)-1].Reason != r.Reason {
			totals = append(totals, flume.Loss{Reason: r.Reason})
		}
		total := &totals[len(totals)-1]
		total.Events, total.Bytes = total.Events+r.Events, total.Bytes+r.Bytes
	}
	return totals
}

// SumLosses adds the sums to alert on. Unlike those by reason, they exist before the first loss.
func (s *Set) SumLosses() {
	sum := func(name, help string, amount func(LossRecord) int64) {
		s.Observe(flume.Metric{Name: name, Help: help, Counter: true, Read: func() []flume.Point {
			var total int64
			for _, r := range s.LossRecords() {
				total += amount(r)
			}
			return []flume.Point{{Value: float64(total)}}
		}})
	}
	sum("EventsLost", "Events lost for any cause. Those that a filter was asked to drop do not count.", func(r LossRecord) int64 { return r.Events })
	sum("BytesLost", "Bytes lost that cannot be counted as events, such as those of unread files.", func(r LossRecord) int64 { return r.Bytes })
	sum("Losses", "Times that data was lost, also where the amount is not known.", func(r LossRecord) int64 { return r.Times })
}

func (s *Set) lossesByReason(name, help string, amount func(flume.Loss) int64) flume.Metric {
	return flume.Metric{Name: name, Help: help, Counter: true, Labels: []string{"reason"}, Read: func() (points []flume.Point) {
		for _, loss := range s.Losses() {
			if n := amount(loss); n > 0 {
				points = append(points, flume.Point{Labels: []string{string(loss.Reason)}, Value: float64(n)})
			}
		}
		return points
	}}
}

type lossTotals struct {
	mu      sync.Mutex
	records []LossRecord
}

func (t *lossTotals) add(owner Owner, loss flume.Loss, message string) {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.records, func(r LossRecord) bool { return r.Owner == owner && r.Reason == loss.Reason })
	if i < 0 {
		i, t.records = len(t.records), append(t.records, LossRecord{Owner: owner, Loss: flume.Loss{Reason: loss.Reason}, First: now})
	}
	r := &t.records[i]
	r.Events, r.Bytes, r.Times, r.Message, r.Last = r.Events+loss.Events, r.Bytes+loss.Bytes, r.Times+1, message, now
}
