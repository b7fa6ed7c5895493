package plugin

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
)

type interceptor struct {
	*serial
	// retries says that onError is retry, so that the plugin can be given whole batches.
	retries  bool
	failures *atomic.Int64
}

func newInterceptor(p plugin, env *flume.Env) flume.Interceptor {
	env.ForgetOrigins(func(string) bool { return true })
	onError := env.Config.Sub("onError").Value()
	return &interceptor{
		serial: newSerial(p, env), retries: onError == "" || strings.EqualFold(onError, "retry"),
		failures: env.Metrics.Counter("InterceptorFailCount", ""),
	}
}

func (i *interceptor) Intercept(ctx context.Context, batch *flume.Batch) error {
	if len(batch.Events) == 0 {
		return nil
	}
	separately := batch.Singly || !i.retries
	reply, err := i.call(ctx, func(m *jvm.Message) { m.Flag(batch.Singly).Flag(separately).Events(batch.Events) })
	if _, threw := errors.AsType[*jvm.Exception](err); threw {
		i.failures.Add(int64(len(batch.Events)))
	}
	if err != nil {
		return err
	}
	defer reply.Memory.Release()

	// The reply has an outcome for each call of the plugin. An event that it threw on stays as it was.
	given := batch.Events
	batch.Events = make([]flume.Event, 0, len(given))
	var failed flume.EventErrors
	for call := 0; reply.Len() > 0 && call < len(given); call++ {
		if threw := reply.Flag(); threw {
			failed = append(failed, flume.EventError{Index: len(batch.Events), Err: i.threwOnEvents(reply.Exception())})
			batch.Events = append(batch.Events, given[call])
			continue
		}
		reply.CopyEvents(batch, given)
	}
	if err := reply.Err(); err != nil {
		batch.Events = given
		return err
	}
	batch.Events = append(given[:0], batch.Events...)
	return failed.OrNil()
}
