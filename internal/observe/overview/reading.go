package overview

import (
	"fmt"
	"slices"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/status"
)

// reading is a component as the report shows it, with what its problems are found from.
type reading struct {
	Component
	live status.Component
	// samples goes up to this moment, and window is those of the last status.Window.
	samples, window []status.Sample
	// outlook is a channel's.
	outlook outlook
}

// historyStep is the time that one point of a chart stands for.
const historyStep = 5 * time.Second

func read(c status.Component) *reading {
	r := &reading{live: c, Component: Component{
		Kind: c.Kind, Name: c.Name, Type: c.Type, Level: OK,
		Channels: c.Channels, Group: c.Group, DeadLetter: c.DeadLetter, Metrics: map[string]float64{},
	}}
	r.State, r.Since = c.StateSince()
	// Each is read once, since a lag can cost a stat of every file.
	points := map[string][]flume.Point{}
	for _, metric := range c.Metrics.All() {
		if !metric.PageOnly {
			points[metric.Name] = metric.Read()
			r.Metrics[metric.Name] = metrics.Sum(points[metric.Name])
		}
	}
	if r.Metrics["LagBytes"] > 0 {
		points["FileLagBytes"] = c.Metrics.Points("FileLagBytes")
	}
	if fault := c.Metrics.LastFault(); fault != nil {
		r.Fault = &Fault{Message: fault.Message, At: fault.At, Past: r.State != status.Failing}
	}
	r.samples = c.Samples()
	recent := slices.IndexFunc(r.samples, func(s status.Sample) bool { return time.Since(s.At) <= status.Window })
	r.window = r.samples[max(recent-1, 0):]
	if c.Kind != status.Sink {
		r.In = r.flow(func(s status.Sample) status.Amount { return s.In })
	}
	if c.Kind != status.Source {
		r.Out = r.flow(func(s status.Sample) status.Amount { return s.Out })
	}
	if c.Kind == status.Channel {
		r.readBacklog()
	}
	r.StateText, r.Notes, r.FileGroups = r.stateText(), r.notes(), fileGroups(points["MatchedFileCount"], points["LagBytes"], points["FileLagBytes"])
	return r
}

func (r *reading) latest() status.Sample { return r.window[len(r.window)-1] }

func (r *reading) hasStuckPlugin() bool { return r.Metrics[metrics.StuckCallCount] > 0 }

func (r *reading) flow(amount func(status.Sample) status.Amount) *Flow {
	total := amount(r.latest())
	f := &Flow{Events: total.Events, Bytes: total.Bytes}
	f.EventRate, f.ByteRate = rates(r.window[0], r.latest(), amount)
	steps := r.steps()
	for i, to := range steps[1:] {
		rate, _ := rates(steps[i], to, amount)
		f.History = append(f.History, rate)
	}
	return f
}

// rates counts less than a second as one, so that a first batch is no spike.
func rates(from, to status.Sample, amount func(status.Sample) status.Amount) (events, bytes float64) {
	seconds, before, after := max(to.At.Sub(from.At).Seconds(), 1), amount(from), amount(to)
	return float64(after.Events-before.Events) / seconds, float64(after.Bytes-before.Bytes) / seconds
}

// steps picks the first sample in each step of the clock, so that a chart's points stay the same from one report to the next.
func (r *reading) steps() []status.Sample {
	return slices.CompactFunc(slices.Clone(r.samples), func(a, b status.Sample) bool {
		return a.At.Truncate(historyStep).Equal(b.At.Truncate(historyStep))
	})
}

func (r *reading) stateText() string {
	switch {
	case r.State == status.Stopped && r.Metrics["StopTime"] == 0:
		return "stopped reading"
	case r.State != status.Waiting:
		return string(r.State)
	case r.hasStuckPlugin():
		return "waiting for a Java plugin"
	case r.Kind == status.Sink:
		return "waiting for its destination"
	case r.Kind == status.Channel:
		return "full"
	default:
		return "waiting for room"
	}
}

func (r *reading) notes() (notes []string) {
	note := func(metric, format string, amount func(int64) string) {
		if n := int64(r.Metrics[metric]); n > 0 {
			notes = append(notes, fmt.Sprintf(format, amount(n)))
		}
	}
	note("EventLossCount", "%s lost", events)
	note("ByteLossCount", "%s lost", bytes)
	note("EventFilteredCount", "%s filtered out", events)
	note("EventDeadLetterCount", "%s moved to the dead-letter channel", events)
	note("RejectedSize", "%s rejected by a sink", events)
	note("KafkaPartitionLag", "%s behind in Kafka", events)
	note("StagedBytes", "%s staged for upload", bytes)
	if r.isThrottled() {
		notes = append(notes, "held to its rate limit")
	}
	return notes
}

// isThrottled reports whether a sink has spent much of the window waiting for its rate limit.
func (r *reading) isThrottled() bool {
	first, last := r.window[0], r.latest()
	return 4*(last.Throttled-first.Throttled) > last.At.Sub(first.At).Milliseconds()
}

func fileGroups(matched, lags, files []flume.Point) (groups []FileGroup) {
	for _, point := range matched {
		group := FileGroup{Name: point.Labels[0], Matched: int(point.Value)}
		for _, lag := range lags {
			if lag.Labels[0] == group.Name {
				group.LagBytes = int64(lag.Value)
			}
		}
		for _, file := range files {
			if file.Labels[0] == group.Name {
				group.Lagging = append(group.Lagging, FileLag{Path: file.Labels[1], Bytes: int64(file.Value)})
			}
		}
		groups = append(groups, group)
	}
	return groups
}
