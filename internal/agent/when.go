package agent

import (
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/format/expression"
	"flume-agent/internal/format/option"
)

// readWhen returns the condition that limits an interceptor to some events, or nil.
func readWhen(keys config.Section, spec flume.Spec[flume.Interceptor]) *expression.Expression {
	if !keys.Has("when") {
		return nil
	}
	// A type from elsewhere may have had a key of this name first.
	for _, o := range option.Describe(spec.Options()) {
		if o.Key == "when" {
			return nil
		}
	}
	var source string
	if keys.Read("when", &source); source == "" {
		return nil
	}
	if registry.IsJava(spec.Info) && !strings.Contains(source, "body") && !strings.Contains(source, "header") {
		keys.Warnf("when", "names neither body nor headers, so it is taken for a key of the class's own, and the class gets every event")
		return nil
	}
	when, err := expression.CompileCondition("when", source)
	if err != nil {
		keys.Errorf("when", "%v", err)
	}
	return when
}

// span is neighbouring events of a batch that an interceptor has yet to deal with.
type span struct {
	start, end int
	// met is the condition that they are known to meet, if any. A failed edit may since have changed them.
	met *expression.Expression
	// failed says that their failure has been counted.
	failed bool
}

// chooser cuts spans into runs of events that meet a condition. An interceptor is called once for each
// run, since there is no telling which of the events that it returns came from which that it was given.
type chooser struct {
	when    *expression.Expression
	machine expression.Machine
	// unmet is one more than the index of the event that ended the last run by not meeting the condition.
	unmet int
}

// next returns the first run in rest, which is empty if there is none. With an error,
// the run is the one event that the condition failed on.
func (c *chooser) next(events []flume.Event, rest span) (span, error) {
	if c.when == nil || c.when == rest.met {
		return rest, nil
	}
	if rest.start+1 == c.unmet {
		rest.start++
	}
	run := span{start: rest.start, end: rest.start, met: c.when, failed: rest.failed}
	for ; run.end < rest.end; run.end++ {
		c.machine.Enter(&events[run.end])
		switch holds, err := c.machine.Holds(c.when); {
		case holds:
		case run.end > run.start:
			if err == nil {
				c.unmet = run.end + 1
			}
			return run, nil
		case err != nil:
			return span{start: run.end, end: run.end + 1, failed: rest.failed}, err
		default:
			run.start++
		}
	}
	return run, nil
}
