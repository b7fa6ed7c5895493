package overview

import (
	"fmt"
	"time"

	"flume-agent/internal/observe/status"
)

// slowReload is how long a reload may take before it is worth a word.
const slowReload = 2 * time.Second

func (j judge) ofProcess() (problems []Problem) {
	switch {
	case j.Phase == Starting:
		problems = append(problems, Problem{ID: string(Starting), Level: Warning, Summary: "The agent is starting.", Since: j.Started})
	case j.Phase == Stopping:
		problems = append(problems, Problem{
			ID: string(Stopping), Level: Warning, Summary: "The agent is stopping, and is draining its channels.", Since: j.PhaseSince, Effects: j.draining(),
		})
	case !j.Reloading.IsZero() && time.Since(j.Reloading) > slowReload:
		problems = append(problems, Problem{ID: "reloading", Level: Warning, Summary: "A reload is under way.", Since: j.Reloading, Effects: j.draining()})
	}
	if since := j.Metrics.FailingSince(); !since.IsZero() {
		fault := j.Metrics.LastFault()
		problems = append(problems, Problem{
			ID: "abandoned", Level: Critical, Summary: "Files that a removed sink staged are not uploaded.", Cause: fault.Message, Since: since, Last: fault.At,
		})
	}
	if j.Reload != nil && j.Reload.Error != "" {
		problems = append(problems, Problem{
			ID: "reload", Level: Warning, Summary: "The last reload failed, and the previous configuration runs.", Cause: j.Reload.Error, Since: j.Reload.At,
			Advice: "Mend the configuration before the next restart, which would fail on it.", Command: j.command("check"),
		})
	}
	if warnings := j.topology.Warnings; len(warnings) > 0 {
		p := Problem{
			ID: "warnings", Level: Note, Summary: fmt.Sprintf("The configuration that runs has %s.", count(len(warnings), "warning")),
			Since: j.topology.Applied, Command: j.command("check"),
		}
		for _, warning := range warnings {
			p.Details = append(p.Details, j.topology.Secrets.Redact(warning))
		}
		problems = append(problems, p)
	}
	return problems
}

func (j judge) draining() (effects []string) {
	for _, c := range j.ofKind(status.Channel) {
		if !c.live.Draining.Load() || c.Backlog.Events == 0 {
			continue
		}
		fate := "What is left at the end stays stored."
		if !c.live.Durable.Load() && j.Phase == Stopping {
			fate = "What is left at the end is lost, unless its source can read it again."
		} else if !c.live.Durable.Load() {
			fate = "What is left at the end is lost, unless another channel takes its place."
		}
		effects = append(effects, fmt.Sprintf("%s still holds %s. %s", title(status.Channel, c.Name), events(c.Backlog.Events), fate))
	}
	return effects
}
