package metrics

import (
	"sync/atomic"

	"flume-agent/flume"
)

// Source is the counters of every source. The agent keeps them, except for the
// last two, which only the source can know.
type Source struct {
	EventReceived, EventAccepted             *atomic.Int64
	AppendReceived, AppendAccepted           *atomic.Int64
	AppendBatchReceived, AppendBatchAccepted *atomic.Int64
	ChannelWriteFail, EventFiltered          *atomic.Int64
	GenericProcessingFail, BytesIn           *atomic.Int64

	OpenConnections, EventReadFail *atomic.Int64
}

// SourceOf returns a source's standard counters.
func SourceOf(s flume.Metrics) Source {
	Declare(s, EventDropCount, EventUnroutedCount, EventOptionalDropCount)
	return Source{
		EventReceived:         s.Counter("EventReceivedCount", "Events that the source read."),
		EventAccepted:         s.Counter("EventAcceptedCount", "Events that the channel processor accepted."),
		AppendReceived:        s.Counter("AppendReceivedCount", "Single-event calls received."),
		AppendAccepted:        s.Counter("AppendAcceptedCount", "Single-event calls accepted."),
		AppendBatchReceived:   s.Counter("AppendBatchReceivedCount", "Batches received."),
		AppendBatchAccepted:   s.Counter("AppendBatchAcceptedCount", "Batches accepted."),
		ChannelWriteFail:      s.Counter("ChannelWriteFail", "Batches that a channel refused."),
		EventFiltered:         s.Counter("EventFilteredCount", "Events that interceptors dropped."),
		GenericProcessingFail: s.Counter("GenericProcessingFail", "Failures that restarted the source."),
		BytesIn:               s.Counter("BytesIn", "Bytes of the events that went into its channels."),
		OpenConnections:       s.Gauge("OpenConnectionCount", "Connections open now."),
		EventReadFail:         s.Counter("EventReadFail", "Reads that failed or met bad input."),
	}
}

// Channel is the counters of every channel. The agent keeps them.
type Channel struct {
	PutAttempt, PutSuccess, TakeAttempt, TakeSuccess *atomic.Int64
	BytesIn, BytesOut                                *atomic.Int64
}

// ChannelOf returns a channel's standard counters.
func ChannelOf(s flume.Metrics) Channel {
	return Channel{
		PutAttempt:  s.Counter("EventPutAttemptCount", "Events offered to the channel."),
		PutSuccess:  s.Counter("EventPutSuccessCount", "Events put into the channel."),
		TakeAttempt: s.Counter("EventTakeAttemptCount", "Events leased to sinks."),
		TakeSuccess: s.Counter("EventTakeSuccessCount", "Events that sinks committed."),
		BytesIn:     s.Counter("BytesIn", "Bytes of the events put into the channel."),
		BytesOut:    s.Counter("BytesOut", "Bytes of the events that sinks committed."),
	}
}

// Sink is the counters of every sink. The agent keeps them, except for the
// connection counters, which only the sink can know.
type Sink struct {
	DrainAttempt, DrainSuccess                *atomic.Int64
	BatchComplete, BatchUnderflow, BatchEmpty *atomic.Int64
	EventWriteFail, ChannelReadFail           *atomic.Int64
	EventRejected, EventDeadLetter, BytesOut  *atomic.Int64

	ConnectionCreated, ConnectionClosed, ConnectionFailed *atomic.Int64
}

// SinkOf returns a sink's standard counters.
func SinkOf(s flume.Metrics) Sink {
	return Sink{
		DrainAttempt:      s.Counter("EventDrainAttemptCount", "Events handed to the sink, retries included."),
		DrainSuccess:      s.Counter("EventDrainSuccessCount", "Events delivered."),
		BatchComplete:     s.Counter("BatchCompleteCount", "Takes that filled the batch size."),
		BatchUnderflow:    s.Counter("BatchUnderflowCount", "Takes smaller than the batch size."),
		BatchEmpty:        s.Counter("BatchEmptyCount", "Times that the sink found its channel empty."),
		EventWriteFail:    s.Counter("EventWriteFail", "Writes that failed."),
		ChannelReadFail:   s.Counter("ChannelReadFail", "Takes that failed."),
		EventRejected:     s.Counter("EventRejectedCount", "Times that the destination refused an event for good."),
		EventDeadLetter:   s.Counter("EventDeadLetterCount", "Rejected events moved to the dead-letter channel."),
		BytesOut:          s.Counter("BytesOut", "Bytes of the events delivered."),
		ConnectionCreated: s.Counter("ConnectionCreatedCount", "Connections or files opened."),
		ConnectionClosed:  s.Counter("ConnectionClosedCount", "Connections or files closed."),
		ConnectionFailed:  s.Counter("ConnectionFailedCount", "Connections or files that could not be opened or closed."),
	}
}

// Repeats returns the counter of a component that drops repeated events.
func Repeats(s flume.Metrics) *atomic.Int64 {
	return s.Counter("EventRepeatDropCount", "Events that a crash or a lost reply would have repeated, and that were dropped.")
}

// StuckCallCount is the name of the gauge that StuckCalls returns.
const StuckCallCount = "StuckCallCount"

// StuckCalls returns the gauge of a component that has Java plugins.
func StuckCalls(s flume.Metrics) *atomic.Int64 {
	return s.Gauge(StuckCallCount, "Java plugins of this component that have been in one call for long.")
}
