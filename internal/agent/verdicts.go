package agent

import (
	"errors"
	"fmt"
	"slices"

	"flume-agent/flume"
)

// verdictsIn does not look into a joined error, whose other parts may be about all the events.
func verdictsIn(err error) (flume.EventErrors, bool) {
	for ; err != nil; err = errors.Unwrap(err) {
		if verdicts, ok := err.(flume.EventErrors); ok { //nolint:errorlint // errors.As would follow joins too.
			return verdicts, true
		}
	}
	return nil, false
}

// checkVerdicts trusts none of the verdicts if one is wrong, since there is no telling which event it meant.
func checkVerdicts(verdicts flume.EventErrors, events int) (flume.EventErrors, error) {
	for _, v := range verdicts {
		if v.Index < 0 || v.Index >= events {
			return nil, fmt.Errorf("a verdict is on event %d of a batch of %d", v.Index, events)
		}
		if v.Err == nil {
			return nil, fmt.Errorf("the verdict on event %d has no error", v.Index)
		}
	}
	verdicts = slices.Clone(verdicts)
	slices.SortStableFunc(verdicts, func(a, b flume.EventError) int { return a.Index - b.Index })
	return slices.CompactFunc(verdicts, func(a, b flume.EventError) bool { return a.Index == b.Index }), nil
}
