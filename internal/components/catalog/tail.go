package catalog

import (
	"flume-agent/internal/components/source/spooldir"
	"flume-agent/internal/components/source/taildir"
)

func init() { table.Sources = append(table.Sources, taildir.Spec, spooldir.Spec) }
