// Package interceptor holds Flume's interceptors, and parse, json, redact, sample and expr,
// which stand in for those that people write in Java.
package interceptor

import (
	"slices"

	"go.uber.org/zap"

	"flume-agent/flume"
)

const flumePackage = "org.apache.flume.interceptor."

func builderClass(name string) []string { return []string{flumePackage + name + "$Builder"} }

// namedLog returns the source's log, with the interceptor's name.
func namedLog(env *flume.Env) *zap.Logger {
	return env.Log.With(zap.String("interceptor", env.Config.FullKey("")))
}

// retain drops the events for which edit returns false, and returns a verdict on those that it fails on, which stay.
func retain(batch *flume.Batch, edit func(*flume.Event) (keep bool, err error)) error {
	var failed flume.EventErrors
	kept := batch.Events[:0]
	for i := range batch.Events {
		e := &batch.Events[i]
		keep, err := edit(e)
		if err != nil {
			failed = append(failed, flume.EventError{Index: len(kept), Err: err})
		}
		if keep || err != nil {
			kept = append(kept, *e)
		}
	}
	batch.Events = kept
	return failed.OrNil()
}

// setHeaders is SetHeader for several headers, with one copy of the old ones.
func setHeaders(batch *flume.Batch, e *flume.Event, set flume.Headers) {
	switch {
	case len(set) == 0:
	case len(set) == 1 && set[0].Key != timestampHeader: // SetHeader looks for a neighbour to share with, and times seldom have one.
		batch.SetHeader(e, set[0].Key, set[0].Value)
	default:
		headers := append(batch.NewHeaders(len(e.Headers)+len(set)), e.Headers...)
		for _, h := range set {
			if i := slices.IndexFunc(headers, func(old flume.Header) bool { return old.Key == h.Key }); i >= 0 {
				headers[i] = h
			} else {
				headers = append(headers, h)
			}
		}
		e.Headers = headers
	}
}

// usualHeaders is how many new headers of one event fit on the stack.
const usualHeaders = 16
