package traversal

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/traversal"
)

// StateDirs returns the state folders of an agent's traversal sources: those named, or else all.
func StateDirs(documents []config.Document, agentName string, system flume.System, named []string) ([]string, error) {
	report := config.NewReport()
	agent, ok := config.Load(documents, agentName, system, report)
	if !ok {
		return nil, report.Err()
	}
	// The agent's other mistakes do not matter here.
	report = config.NewReport()
	var names, dirs []string
	for _, source := range agent.Reporting(report).Members("sources") {
		if !Spec.Is(source.Sub("type").Value()) {
			continue
		}
		names = append(names, source.Name())
		if len(named) == 0 || slices.Contains(named, source.Name()) {
			var l location
			source.Decode(&l)
			dirs = append(dirs, l.resolve(&flume.Env{Agent: agent.Name(), Name: source.Name(), Config: source.View(), System: system}))
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("agent %s has no traversal source", agent.Name())
	}
	for _, name := range named {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("agent %s has no traversal source %q; it has %s", agent.Name(), name, strings.Join(names, ", "))
		}
	}
	return dirs, report.Err()
}

// Status prints the checkpoints of state folders.
func Status(w io.Writer, dirs []string) error {
	reports := make([]string, len(dirs))
	for i, dir := range dirs {
		state, err := traversal.ReadState(dir)
		if err != nil {
			return err
		}
		reports[i] = fmt.Sprintf("folder      %s\n%s", dir, state)
	}
	_, err := io.WriteString(w, strings.Join(reports, "\n"))
	return err
}

// Reset clears the checkpoint of one state folder. It refuses several, lest a slip send everything again.
func Reset(w io.Writer, dirs []string) error {
	if len(dirs) != 1 {
		return fmt.Errorf("there are %d traversal sources; name the one to reset", len(dirs))
	}
	found, err := traversal.Reset(dirs[0])
	if err != nil {
		return err
	}
	outcome := "there is no checkpoint in"
	if found {
		outcome = "cleared the checkpoint in"
	}
	_, err = fmt.Fprintf(w, "%s %s; the next run starts from the beginning\n", outcome, dirs[0])
	return err
}
