package inspect

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/components/channel/kafka"
	"flume-agent/internal/components/channel/spillable"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/observe/mend"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/wal"
)

// ReachHint says how to reach an agent whose socket was not found.
const ReachHint = "run this as the agent's user, or give --socket"

// locate returns the folders of one of an agent's file channels. The name may be
// empty if there is no choice. Mistakes in other components do not matter.
func locate(root config.Section, report *config.Report, system flume.System, channel string) (wal.Folders, error) {
	found := map[string]wal.Folders{}
	for _, keys := range root.Members("channels") {
		typeName := keys.Sub("type").Value()
		if _, err := registry.Find[queue.Channel]([]flume.Type{kafka.Spec}, typeName); err == nil && keys.Name() == channel {
			return wal.Folders{}, mend.InKafka(channel)
		}
		spec, err := registry.Find[queue.Channel]([]flume.Type{file.Spec, spillable.Spec}, typeName)
		if err != nil || channel != "" && slices.Contains(root.Names("channels"), channel) && keys.Name() != channel {
			continue
		}
		built, ok := registry.Build(spec, &flume.Env{System: system, Log: zap.NewNop(), Metrics: metrics.NewSet()}, keys, nil)
		if !ok {
			return wal.Folders{}, report.Err()
		}
		if c, ok := built.(*file.Channel); ok {
			found[keys.Name()] = c.Folders()
		}
	}
	names := slices.Sorted(maps.Keys(found))
	switch {
	case len(names) == 0 && channel != "" && slices.Contains(root.Names("channels"), channel):
		return wal.Folders{}, fmt.Errorf("%s is no file channel, and so has events only while its agent runs; if that does, %s", channel, ReachHint)
	case len(names) == 0:
		return wal.Folders{}, errors.New("the agent has no file channel")
	case channel == "" && len(names) == 1:
		return found[names[0]], nil
	case !slices.Contains(names, channel):
		return wal.Folders{}, fmt.Errorf("name one of the agent's file channels: %s", strings.Join(names, ", "))
	}
	return found[channel], nil
}
