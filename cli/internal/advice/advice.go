// Package advice finds the mistakes that no one component can see: those in how
// the built-in types are combined, and those in the settings of the process.
package advice

import (
	"flume-agent/flume"
	"flume-agent/internal/agent"
	"flume-agent/internal/config"
)

// Give adds warnings and notes to the report of one agent. It never adds an error.
func Give(system flume.System, flows []agent.Flow, report *config.Report) {
	checkZone(system, report)
	checkProperties(system, report)
	for _, flow := range flows {
		checkTimestamp(flow)
		checkTopic(flow)
	}
}
