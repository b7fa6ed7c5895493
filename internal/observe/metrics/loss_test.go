package metrics

import (
	"reflect"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/flume"
)

func TestLossIsCountedByComponentAndReason(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	log, agent := zap.New(core), NewSet()
	agent.SumLosses()
	source, channel := agent.Child(Owner{"SOURCE", "r1"}), agent.Child(Owner{"CHANNEL", "c1"})
	source.Lose(log, flume.Loss{Reason: flume.Unrouted, Events: 2}, "no route")
	source.Lose(log, flume.Loss{Reason: flume.Deleted, Bytes: 70}, "file deleted")
	channel.Lose(log, flume.Loss{Reason: flume.Deleted, Events: 3}, "segment deleted")
	channel.Lose(log, flume.Loss{Reason: flume.Stopped, Events: 4}, "stopped")

	got := []float64{
		source.Value("EventUnroutedCount"), source.Value("LostByteCount"), source.Value("EventLossCount"),
		channel.Value("EventLostCount"), channel.Value("EventDropCount"), agent.Value("EventLossCount"), agent.Value("ByteLossCount"),
		agent.Value("EventsLost"), agent.Value("BytesLost"), agent.Value("Losses"),
	}
	if want := []float64{2, 70, 2, 3, 4, 9, 70, 9, 70, 4}; !reflect.DeepEqual(got, want) {
		t.Errorf("counters are %v, want %v", got, want)
	}
	if want := []flume.Loss{{Reason: flume.Deleted, Events: 3, Bytes: 70}, {Reason: flume.Stopped, Events: 4, Bytes: 0}, {Reason: flume.Unrouted, Events: 2, Bytes: 0}}; !reflect.DeepEqual(agent.Losses(), want) {
		t.Errorf("the agent's losses are %v, want %v", agent.Losses(), want)
	}
	if logs.FilterField(zap.Int64("eventsLost", 3)).FilterField(zap.String("reason", "deleted")).Len() != 1 {
		t.Errorf("the log has %v", logs.All())
	}
}
