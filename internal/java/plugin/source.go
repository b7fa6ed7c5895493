package plugin

import (
	"context"
	"errors"
	"sync"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/routine"
)

// sourcePatience is how long a source that is stopping may still put events.
const sourcePatience = 5 * time.Second

type source struct {
	*supervisor
	puts routine.Group

	mu sync.Mutex
	// offer is nil unless Run is under way.
	offer func(*flume.Batch, flume.Call) error
}

func newSource(p plugin, env *flume.Env) flume.Source {
	s := &source{supervisor: newSupervisor(p, env), puts: routine.Group{OnPanic: env.Crash}}
	s.receive, s.mayStart = s.handle, make(chan struct{})
	return s
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	// The plugin may put what it holds while it stops.
	offering, stopOffering := context.WithCancel(context.WithoutCancel(ctx))
	defer s.puts.Wait()
	defer stopOffering()
	defer s.setOffer(nil)
	s.setOffer(func(batch *flume.Batch, call flume.Call) error { return out.Offer(offering, batch, call) })
	close(s.mayStart)

	<-ctx.Done()
	patience, cancel := s.within(offering, sourcePatience)
	defer cancel()
	s.stop(patience)
	return nil
}

// Close does not wait again for a plugin that Run has given up on.
func (s *source) Close(ctx context.Context) error {
	ended, cancel := context.WithCancel(ctx)
	cancel()
	s.stop(ended)
	return nil
}

func (s *source) setOffer(offer func(*flume.Batch, flume.Call) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offer = offer
}

func (s *source) handle(session *jvm.Session, f *jvm.Frame) {
	switch {
	case f.Op == jvm.Put:
		s.mu.Lock()
		defer s.mu.Unlock()
		offer, group := s.offer, &s.puts
		if offer == nil {
			group = &routine.Group{OnPanic: s.puts.OnPanic} // Run may be waiting for the other.
		}
		group.Go(func() { put(session, f, offer) })
		return
	case f.Len() > 0:
		s.Metrics.Fail(s.threw(f.Exception()))
	default:
		s.Metrics.Recover()
	}
	f.Memory.Release()
}

func put(session *jvm.Session, f *jvm.Frame, offer func(*flume.Batch, flume.Call) error) {
	call := flume.AppendBatch
	if singly := f.Flag(); singly {
		call = flume.Append
	}
	f.Events(f.Memory)
	err := f.Err()
	if offer == nil {
		err = errStopped
	}
	if err == nil {
		err = offer(f.Memory, call)
	} else {
		f.Memory.Release()
	}
	answer := jvm.NewMessage()
	if err != nil {
		answer.Flag(errors.Is(err, flume.ErrFull)).Text(err.Error())
	}
	session.Answer(f, err != nil, answer)
}
