package flume

import (
	"sync/atomic"

	"go.uber.org/zap"
)

// Metrics is one component's counters, gauges and health. They outlive restarts
// and reloads, and are safe for concurrent use. The agent keeps Flume's standard counters.
type Metrics interface {
	// Counter returns the counter of that name, and makes it on first use. Names
	// are in Flume's style, such as FileClosedCount.
	Counter(name, help string) *atomic.Int64
	// Gauge is like Counter, for a value that also falls.
	Gauge(name, help string) *atomic.Int64
	// GaugeFunc observes a single value.
	GaugeFunc(name, help string, read func() float64)
	// Observe adds a metric that is computed when read, and replaces any of that
	// name. Call it in Open, since a component that is only built may never run.
	Observe(m Metric)
	// Value returns the sum of a metric's points, or 0 if there is no such metric.
	Value(name string) float64

	// Fail shows err on the status page, and the component as failing until Recover.
	Fail(err error)
	// FailInBackground is Fail for work that goes on beside the component's calls, so that
	// neither their success nor Recover ends it. A nil err does.
	FailInBackground(err error)
	// Note shows an error that the component got past.
	Note(err error)
	// Recover ends the failing state, and reports whether there was one.
	Recover() bool
	// Failing reports whether the component is failing, in either way.
	Failing() bool

	// Lose counts a loss and logs it. Every loss goes through here. The message
	// is constant, since the log is rate-limited by message.
	Lose(log *zap.Logger, loss Loss, message string, details ...zap.Field)
}

// Metric is one named quantity.
type Metric struct {
	Name, Help string
	// Counter says that the quantity never falls.
	Counter bool
	// Labels name the dimensions of the points; most metrics have none, and one point.
	Labels []string
	// PageOnly keeps it out of both metric formats, since its labels have too many values, as files' names do.
	PageOnly bool
	// Read returns the present points. Any goroutine may call it.
	Read func() []Point
}

// Point is a metric's value for one combination of its labels.
type Point struct {
	Labels []string
	Value  float64
}
