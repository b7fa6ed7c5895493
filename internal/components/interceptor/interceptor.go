// Package interceptor holds Flume's interceptors, and json and expr, which stand
// in for those that people write in Java.
package interceptor

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
)

const flumePackage = "org.apache.flume.interceptor."

func builderClass(name string) []string { return []string{flumePackage + name + "$Builder"} }

// failures reports the events that an interceptor could not do its job on. They
// go on: failing their batch, as Flume does, would block the source for good.
type failures struct {
	count *atomic.Int64
	log   *zap.Logger
}

func newFailures(env *components.Env) failures {
	return failures{
		env.Metrics.Counter("InterceptorFailCount", "Events that an interceptor failed on and passed along."),
		env.Log.With(zap.String("interceptor", env.Config.FullKey(""))),
	}
}

func (f failures) report(err error) {
	f.count.Add(1)
	f.log.Warn("an interceptor failed on an event and passed it along", zap.Error(err))
}

// retain drops the events for which keep, which may also edit them, returns false.
func retain(batch *event.Batch, keep func(*event.Event) bool) {
	kept := batch.Events[:0]
	for i := range batch.Events {
		if e := &batch.Events[i]; keep(e) {
			kept = append(kept, *e)
		}
	}
	batch.Events = kept
}

// setHeaders is SetHeader for several headers, with one copy of the old ones.
func setHeaders(batch *event.Batch, e *event.Event, set event.Headers) {
	switch len(set) {
	case 0:
	case 1:
		batch.SetHeader(e, set[0].Key, set[0].Value)
	default:
		headers := append(batch.NewHeaders(len(e.Headers)+len(set)), e.Headers...)
		for _, h := range set {
			if i := slices.IndexFunc(headers, func(old event.Header) bool { return old.Key == h.Key }); i >= 0 {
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

// borrow views a body as a string. Whatever outlives the batch must be copied out of it.
func borrow(body []byte) string { return unsafe.String(unsafe.SliceData(body), len(body)) }
