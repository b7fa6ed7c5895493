package plugin

import (
	"context"
	"errors"
	"io"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
)

// An encoder has no context, so a plugin that hangs is given up after encodeTimeout.
// It gets at most encodeBatch events in that time, so that one that is only slow gets through.
const (
	encodeTimeout = 20 * time.Second
	encodeBatch   = 500
)

// trailerPatience is the least time that the end of a file gets, however late it is.
const trailerPatience = time.Second

func newSerializer(p plugin, env *flume.Env) flume.Serializer {
	env.Guarantee.Note = "if the Java serializer writes every event when it is flushed"
	return flume.Serializer{NewEncoder: func(w io.Writer) (flume.Encoder, error) {
		ctx, cancel := p.within(context.Background(), encodeTimeout)
		defer cancel()
		session, err := p.host.Open(ctx, &p.Definition, nil)
		if err != nil {
			return nil, p.threw(explainTimeout(err))
		}
		return &encoder{plugin: &p, session: session, file: w}, nil
	}}
}

type encoder struct {
	*plugin
	session *jvm.Session
	file    io.Writer
	failed  bool
}

func (e *encoder) Encode(events []flume.Event) error {
	request := jvm.NewMessage()
	for len(events) > 0 {
		n := min(len(events), encodeBatch)
		if err := e.exchange(request.Reset().Flag(n == len(events)).Flag(false).Events(events[:n]), 0); err != nil {
			e.failed = true
			return err
		}
		events = events[n:]
	}
	return nil
}

func (e *encoder) Close() error {
	defer e.session.Close()
	if e.failed {
		return nil // The file gets no trailer, and the plugin may hang again.
	}
	return e.exchange(jvm.NewMessage().Flag(true).Flag(true).Events(nil), trailerPatience)
}

// exchange sends whether to flush, whether the file ends, and the events. It writes what the plugin makes of them.
func (e *encoder) exchange(request *jvm.Message, atLeast time.Duration) error {
	ctx, cancel := e.within(context.Background(), encodeTimeout)
	defer cancel()
	call, earliest := e.session.Call(request), time.Now().Add(atLeast)
	reply, err := call.Wait(ctx)
	if errors.Is(err, context.Canceled) {
		rest, cancel := context.WithDeadline(context.Background(), earliest)
		defer cancel()
		reply, err = call.Wait(rest)
	}
	if err != nil {
		return e.threw(explainTimeout(err))
	}
	defer reply.Memory.Release()
	_, err = e.file.Write(reply.Bytes())
	return errors.Join(reply.Err(), err)
}

func explainTimeout(err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return errors.New("it has not returned in time")
	}
	return err
}
