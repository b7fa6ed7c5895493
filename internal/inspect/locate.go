package inspect

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/components/channel/spillable"
	"flume-agent/internal/config"
	"flume-agent/internal/metrics"
	"flume-agent/internal/wal"
)

// Locate returns the folders of a file channel in a config. Either name may be
// empty if there is no choice. Mistakes in other components do not matter.
func Locate(documents []config.Document, system config.System, agent, channel string) (wal.Folders, error) {
	report := config.NewReport()
	root, ok := config.Load(documents, agent, system, report)
	if !ok {
		return wal.Folders{}, report.Err()
	}
	found := map[string]wal.Folders{}
	for _, keys := range root.Members("channels") {
		spec, err := components.Specs[components.Channel]{file.Spec, spillable.Spec}.Find(keys.Sub("type").Value())
		if err != nil {
			continue
		}
		built, ok := spec.Build(&components.Env{Config: keys, System: system, Log: zap.NewNop(), Metrics: metrics.NewSet()})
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
