package catalog

import (
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/components/channel/spillable"
)

func init() { table.Channels = append(table.Channels, file.Spec, spillable.Spec) }
