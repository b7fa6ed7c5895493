package plugin

import (
	"context"
	"errors"
	"fmt"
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

func newSerializer(p plugin, _ *flume.Env) flume.Serializer {
	return flume.Serializer{NewEncoder: func(w io.Writer) (flume.Encoder, error) {
		ctx, cancel := context.WithTimeout(context.Background(), encodeTimeout)
		defer cancel()
		session, err := p.host.Open(ctx, &p.Definition, nil)
		if err != nil {
			return nil, p.threw(err)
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
		if err := e.exchange(request.Reset().Flag(n == len(events)).Flag(false).Events(events[:n])); err != nil {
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
	return e.exchange(jvm.NewMessage().Flag(true).Flag(true).Events(nil))
}

// exchange sends whether to flush, whether the file ends, and the events. It writes what the plugin makes of them.
func (e *encoder) exchange(request *jvm.Message) error {
	ctx, cancel := context.WithTimeout(context.Background(), encodeTimeout)
	defer cancel()
	reply, err := e.session.Call(request).Wait(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it has not returned after %v", encodeTimeout)
	}
	if err != nil {
		return e.threw(err)
	}
	defer reply.Memory.Release()
	_, err = e.file.Write(reply.Bytes())
	return errors.Join(reply.Err(), err)
}
