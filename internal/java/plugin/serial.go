package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
)

const (
	// cancelGrace is how long a call is still waited for once its context has ended, as in a reload.
	cancelGrace = time.Second
	// turnTimeout is how long a batch waits behind a call that is stuck. Flume's clients give up after 20 s.
	turnTimeout = 10 * time.Second
)

// serial gives a plugin one batch at a time, since most keep state and few lock it.
type serial struct {
	*supervisor
	// turn is held by whoever uses the fields below.
	turn           chan struct{}
	request, spare *jvm.Message
	// unanswered is the call in request, if its caller has stopped waiting. The plugin
	// must not see those events again, so the answer is kept for when they are offered again.
	unanswered *jvm.Call
	// confidential says that nothing of an event may be logged.
	confidential bool
}

func newSerial(p plugin, env *flume.Env) *serial {
	return &serial{
		supervisor: newSupervisor(p, env), turn: make(chan struct{}, 1), request: jvm.NewMessage(), spare: jvm.NewMessage(),
		confidential: env.Confidential,
	}
}

// threwOnEvents is threw for a call that had events.
func (s *serial) threwOnEvents(err error) error {
	if thrown, ok := errors.AsType[*jvm.Exception](err); ok && s.confidential {
		err = thrown.WithoutMessages()
	}
	return s.threw(err)
}

// call sends the request that write builds, and returns the reply.
func (s *serial) call(ctx context.Context, write func(*jvm.Message)) (*jvm.Frame, error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer func() { <-s.turn }()
	write(s.spare.Reset())
	if s.unanswered != nil && !bytes.Equal(s.spare.Payload(), s.request.Payload()) {
		if _, err := s.await(ctx); s.unanswered != nil {
			return nil, err
		}
	}
	if s.unanswered == nil {
		session, err := s.session(ctx)
		if err != nil {
			return nil, err
		}
		s.request, s.spare = s.spare, s.request
		s.unanswered = session.Call(s.request)
	}
	return s.await(ctx)
}

func (s *serial) takeTurn(ctx context.Context) error {
	for {
		select {
		case s.turn <- struct{}{}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(turnTimeout):
			session, err := s.sessionSoon(ctx)
			if err != nil {
				return err
			}
			if session.Stuck() {
				return fmt.Errorf("%s is stuck on other events", s.Class)
			}
		}
	}
}

func (s *serial) await(ctx context.Context) (*jvm.Frame, error) {
	reply, err := s.unanswered.Wait(ctx)
	if err != nil && err == ctx.Err() { //nolint:errorlint // Wait does not wrap it.
		grace, cancel := s.within(context.WithoutCancel(ctx), cancelGrace)
		defer cancel()
		reply, err = s.unanswered.Wait(grace)
		if err != nil && err == grace.Err() { //nolint:errorlint // Wait does not wrap it.
			return nil, fmt.Errorf("%s has not returned yet", s.Class)
		}
	}
	s.unanswered = nil
	if err != nil {
		return nil, s.threwOnEvents(err)
	}
	return reply, nil
}
