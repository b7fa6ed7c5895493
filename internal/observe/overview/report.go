// Package overview judges a running agent: what is stuck, since when, and what
// it costs. The status page and the status command show the same Report.
package overview

import (
	"time"

	"flume-agent/internal/observe/status"
)

// Report is the agent at one moment. It holds no secret and no event body.
type Report struct {
	Agent   string    `json:"agent"`
	Version string    `json:"version"`
	Phase   Phase     `json:"phase"`
	Started time.Time `json:"started"`
	Now     time.Time `json:"now"`
	// Reload is nil before the first one has ended.
	Reload *Reload `json:"reload,omitempty"`

	// Level is that of the worst problem, and Verdict says it in a sentence or two.
	Level   Level  `json:"level"`
	Verdict string `json:"verdict"`
	// Problems has the worst first.
	Problems []Problem `json:"problems,omitempty"`
	// Troubles is the summaries of the problems that are more than notes, and then the sources that are held up.
	Troubles []string `json:"troubles,omitempty"`

	// Components has the sources, channels and sinks, in the order of the config.
	Components []Component `json:"components,omitempty"`
}

// Phase is where the process is in its life.
type Phase string

// The phases.
const (
	Starting Phase = "starting"
	Running  Phase = "running"
	Stopping Phase = "stopping"
)

// Reload is the result of a reload.
type Reload struct {
	At    time.Time `json:"at"`
	Error string    `json:"error,omitempty"`
}

// Level is how much a problem matters.
type Level string

// The levels.
const (
	OK Level = "ok"
	// Note is worth knowing, and may be as intended.
	Note Level = "note"
	// Warning needs someone before long, though events still flow or are safe.
	Warning Level = "warning"
	// Critical says that events are stuck or being lost.
	Critical Level = "critical"
)

// Problem is one cause, with what follows from it. Its texts are whole sentences, except for Cause and Details.
type Problem struct {
	// ID stays the same for as long as the problem lasts.
	ID    string `json:"id"`
	Level Level  `json:"level"`
	// Kind and Name are those of the component at fault, which a reload may have removed. They are empty for the agent itself.
	Kind    status.Kind `json:"kind,omitempty"`
	Name    string      `json:"name,omitempty"`
	Summary string      `json:"summary"`
	// Cause is the error or the reason, if it is known.
	Cause string `json:"cause,omitempty"`
	// Since is when it began, and Last when it last happened, if that is not now.
	Since time.Time `json:"since,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// Effects says what it holds up.
	Effects []string `json:"effects,omitempty"`
	// Details is lines such as a config's warnings.
	Details []string `json:"details,omitempty"`
	// Advice is the next step, and Command a command for it.
	Advice  string `json:"advice,omitempty"`
	Command string `json:"command,omitempty"`
}

// Component is one source, channel or sink.
type Component struct {
	Kind  status.Kind  `json:"kind"`
	Name  string       `json:"name"`
	Type  string       `json:"type"`
	State status.State `json:"state"`
	// StateText is the state as a person reads it, such as "waiting for room".
	StateText string    `json:"stateText"`
	Since     time.Time `json:"since"`
	// Level is that of the worst problem of its own.
	Level Level `json:"level"`

	// Channels is those that a source feeds, or the one that a sink takes from.
	Channels   []string `json:"channels,omitempty"`
	Group      string   `json:"group,omitempty"`
	DeadLetter string   `json:"deadLetter,omitempty"`

	// A source has In, a sink has Out, and a channel has both and a Backlog.
	In      *Flow    `json:"in,omitempty"`
	Out     *Flow    `json:"out,omitempty"`
	Backlog *Backlog `json:"backlog,omitempty"`
	// FileGroups is a TAILDIR source's.
	FileGroups []FileGroup `json:"fileGroups,omitempty"`

	// Fault is the last error, if there has been one.
	Fault *Fault `json:"fault,omitempty"`
	// Notes is short phrases such as "12 events lost" and "3 dead letters".
	Notes   []string           `json:"notes,omitempty"`
	Metrics map[string]float64 `json:"metrics"`
}

// Flow is the events that have passed one way.
type Flow struct {
	Events int64 `json:"events"`
	Bytes  int64 `json:"bytes"`
	// The rates are a second's, over the last 30 s.
	EventRate float64 `json:"eventRate"`
	ByteRate  float64 `json:"byteRate"`
	// History is the event rate in each 5 s of up to the last 5 minutes, oldest first.
	History []float64 `json:"history,omitempty"`
}

// Backlog is what a channel holds.
type Backlog struct {
	Events int64 `json:"events"`
	Bytes  int64 `json:"bytes"`
	// Oldest is when the oldest event was put.
	Oldest time.Time `json:"oldest,omitzero"`
	// Limit names the limit that is nearest: capacity, byteCapacity or disk space. A Kafka channel has none.
	Limit string `json:"limit,omitempty"`
	// Fill is how much of that limit is used, from 0 to 1, and FillText says so, as in "1.5 of 2 MB (byteCapacity)".
	Fill     float64 `json:"fill"`
	FillText string  `json:"fillText"`
	// Trend is such as "grows by 120 events/s, full in 4 min". It is empty while the sinks keep up.
	Trend string `json:"trend,omitempty"`
	// History is the events held at the end of each 5 s of up to the last 5 minutes, oldest first.
	History []float64 `json:"history,omitempty"`
}

// FileGroup is one of a source's groups of files.
type FileGroup struct {
	Name     string `json:"name"`
	Matched  int    `json:"matched"`
	LagBytes int64  `json:"lagBytes"`
	// Lagging is the few files with the most unread, worst first.
	Lagging []FileLag `json:"lagging,omitempty"`
}

// FileLag is the bytes of a file that are not yet safe.
type FileLag struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Fault is an error. It is Past if the component is not failing now.
type Fault struct {
	Message string    `json:"message"`
	At      time.Time `json:"at"`
	Past    bool      `json:"past,omitempty"`
}
