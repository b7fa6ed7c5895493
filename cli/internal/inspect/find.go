package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/config/provider"
	"flume-agent/internal/observe/control"
	"flume-agent/internal/observe/mend"
	"flume-agent/internal/store/wal"
)

// Choice is how a command line names a channel.
type Choice struct {
	Files                  []string
	Agent, Channel, Socket string
	Folders                wal.Folders
	System                 flume.System
}

// Described is a choice with what its config says.
type Described struct {
	Choice
	Documents []config.Document
	// NoFolders says why the choice has no folders, if it has none.
	NoFolders error
}

// Describe reads the config, if one is named, for the agent's name and the channel's folders.
func (c Choice) Describe(ctx context.Context) (d Described, err error) {
	d.Choice = c
	if c.Files == nil {
		return d, nil
	}
	if d.Documents, err = provider.FromFiles(c.Files).Fetch(ctx); err != nil {
		return d, err
	}
	report := config.NewReport()
	root, ok := config.Load(d.Documents, c.Agent, c.System, report)
	if !ok {
		return d, report.Err()
	}
	d.Agent = root.Name()
	d.Folders, d.NoFolders = locate(root, report, c.System, c.Channel)
	return d, nil
}

// Live is a channel of a running agent.
type Live struct {
	control.Running
	Channel string
}

// ToRead returns the running agent that has the channel, or nil. The folders decide if they exist, and else the config files.
func (d Described) ToRead(ctx context.Context) (*Live, error) {
	agents, _, err := d.candidates(ctx)
	if err != nil {
		return nil, err
	}
	for _, agent := range agents {
		if channel := d.heldBy(agent); channel != "" {
			return &Live{agent, channel}, nil
		}
	}
	if d.Socket == "" && d.onDisk() {
		return nil, nil
	}
	return d.onlyOne(slices.DeleteFunc(agents, func(agent control.Running) bool { return !d.startedWithFiles(agent) }))
}

// FindSocket returns that of the one running agent that was started with these config files.
func (c Choice) FindSocket(ctx context.Context) (string, error) {
	d := Described{Choice: c}
	agents, silent, err := d.candidates(ctx)
	switch agents = slices.DeleteFunc(agents, func(agent control.Running) bool { return !d.startedWithFiles(agent) }); {
	case err != nil:
		return "", err
	case len(agents) == 0:
		return "", errors.Join(fmt.Errorf("no agent of this user runs %s", strings.Join(c.Files, " and ")), silent)
	case len(agents) > 1:
		return "", errors.New("several agents run this config; choose one with -n or --socket")
	}
	return agents[0].Socket, nil
}

// ToChange is ToRead for a command that must not guess: the config files and the folders have to agree.
func (d Described) ToChange(ctx context.Context) (*Live, error) {
	agents, silent, err := d.candidates(ctx)
	if err != nil {
		return nil, err
	}
	var alike []control.Running
	for _, agent := range agents {
		switch held, same := d.heldBy(agent) != "", d.startedWithFiles(agent); {
		case held && same:
			return &Live{agent, d.Channel}, nil
		case held:
			return nil, fmt.Errorf("%s is open in an agent that has other config files; to mean that one, give --socket %s in place of -f", d.Channel, agent.Socket)
		case same:
			alike = append(alike, agent)
		}
	}
	switch {
	case silent != nil:
		return nil, fmt.Errorf("%w; it may be the one that is meant", silent)
	case len(alike) > 0 && d.Socket == "" && d.onDisk():
		return nil, fmt.Errorf("an agent runs this config, but does not keep %s in %s; to mean that agent, give --socket %s, and to mean those folders, a copy of the config",
			d.Channel, d.Folders.Checkpoint, alike[0].Socket)
	}
	return d.onlyOne(alike)
}

func (d Described) candidates(ctx context.Context) (agents []control.Running, silent, err error) {
	if d.Socket == "" {
		agents, silent = control.AskAll(ctx, d.System, d.Agent)
		return agents, silent, nil
	}
	agent, err := control.Ask(ctx, d.Socket)
	if err == nil && (!d.startedWithFiles(agent) || cmp.Or(d.Agent, agent.Name) != agent.Name) {
		err = fmt.Errorf("the agent at %s is %s, with the config files %v", d.Socket, agent.Name, agent.Files)
	}
	return []control.Running{agent}, nil, err
}

func (d Described) onDisk() bool {
	_, err := os.Stat(d.Folders.Checkpoint)
	return err == nil
}

// heldBy returns the name of the agent's channel that has the folders, or "".
func (d Described) heldBy(agent control.Running) string {
	if i := slices.IndexFunc(agent.Channels, func(c mend.Channel) bool { return sameFile(c.Dir, d.Folders.Checkpoint) }); i >= 0 {
		return agent.Channels[i].Name
	}
	return ""
}

func (d Described) startedWithFiles(agent control.Running) bool {
	if d.Files == nil {
		return d.Socket != ""
	}
	return slices.EqualFunc(agent.Files, d.Files, sameFile)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errors.Join(errA, errB) == nil && os.SameFile(first, second)
}

func (d Described) onlyOne(agents []control.Running) (*Live, error) {
	var sockets, channels []string
	for _, agent := range agents {
		sockets = append(sockets, agent.Socket)
		for _, c := range agent.Channels {
			channels = append(channels, c.Name)
		}
	}
	switch {
	case len(agents) == 0:
		return nil, nil
	case len(agents) > 1:
		return nil, fmt.Errorf("several agents run this config; choose one with --socket: %s", strings.Join(sockets, ", "))
	case d.Channel == "" && len(channels) != 1:
		return nil, fmt.Errorf("name one of the agent's channels: %s", strings.Join(channels, ", "))
	}
	return &Live{agents[0], cmp.Or(d.Channel, append(channels, "")[0])}, nil
}
