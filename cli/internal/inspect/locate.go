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
	"flume-agent/internal/components/channel/spillable"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/wal"
)

// Locate returns the folders of a file channel in a config. Either name may be
// empty if there is no choice. Mistakes in other components do not matter.
func Locate(documents []config.Document, system flume.System, agent, channel string) (wal.Folders, error) {
	report := config.NewReport()
	root, ok := config.Load(documents, agent, system, report)
	if !ok {
		return wal.Folders{}, report.Err()
	}
	found := map[string]wal.Folders{}
	for _, keys := range root.Members("channels") {
		spec, err := registry.Find[queue.Channel]([]flume.Type{file.Spec, spillable.Spec}, keys.Sub("type").Value())
		if err != nil {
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
	case len(names) == 0:
		return wal.Folders{}, errors.New("the agent has no file channel")
	case channel == "" && len(names) == 1:
		return found[names[0]], nil
	case !slices.Contains(names, channel):
		return wal.Folders{}, fmt.Errorf("name one of the agent's file channels: %s", strings.Join(names, ", "))
	}
	return found[channel], nil
}
