package overview

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/status"
)

// A loss is critical for a while, a warning for long enough that the morning sees it, and then a note.
const lossIsCritical, lossIsWarning = 5 * time.Minute, day

func (j judge) ofLosses() (problems []Problem) {
	for _, loss := range j.Metrics.LossRecords() {
		kind, who := status.Kind(loss.Owner.Kind), "The agent"
		if kind != "" {
			who = title(kind, loss.Owner.Name)
		}
		p := Problem{
			ID: fmt.Sprintf("%s %s.%s", loss.Reason, kind, loss.Owner.Name), Level: Note, Kind: kind, Name: loss.Owner.Name,
			Summary: fmt.Sprintf("%s has lost %s.", who, amountOf(loss)), Cause: fmt.Sprintf("%s: %s", loss.Reason, loss.Message),
			Since: loss.First, Last: loss.Last, Advice: cmp.Or(lossAdvice[loss.Reason], "The log has the details, on the lines with this reason."),
		}
		if age := time.Since(loss.Last); age < lossIsCritical {
			p.Level = Critical
		} else if age < lossIsWarning {
			p.Level = Warning
		}
		problems = append(problems, p)
	}
	return problems
}

var lossAdvice = map[flume.Reason]string{
	flume.Unrouted:     "Give such events a channel, or drop them on purpose with a filter.",
	flume.OptionalFull: "Drain the optional channel faster, or make it a required one.",
	flume.Failed:       "With onError = tag the interceptor would keep such events, and mark them.",
}

func amountOf(loss metrics.LossRecord) string {
	var amounts []string
	if loss.Events > 0 {
		amounts = append(amounts, events(loss.Events))
	}
	if loss.Bytes > 0 {
		amounts = append(amounts, bytes(loss.Bytes))
	}
	return cmp.Or(strings.Join(amounts, " and "), "an unknown amount of data")
}
