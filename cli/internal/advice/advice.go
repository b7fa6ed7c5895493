// Package advice finds the mistakes that no one component can see: those in how
// the built-in types are combined, and those in the settings of the process.
package advice

import (
	"flume-agent/flume"
	"flume-agent/internal/agent"
	"flume-agent/internal/config"
)

// Give adds to the report of one agent. It adds an error only for what would end the start anyway.
func Give(system flume.System, outline agent.Outline, report *config.Report) {
	checkZone(system, report)
	checkProperties(system, report)
	checkClashes(outline)
	for _, flow := range outline.Flows {
		checkTimestamp(flow)
		checkTopic(flow)
		checkFolder(flow)
	}
}
