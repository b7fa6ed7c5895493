package spooldir

import (
	"context"
	"fmt"
	"io"
	"os"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin"
)

// javaDeserializer is an EventDeserializer of the user's. Its state cannot be saved, so a
// position counts events from where the reading began, and they are read again to pass over them.
type javaDeserializer struct {
	*plugin.Deserializer
	lineOptions
	batchSize int
}

// pluginError is a failure that may pass, such as that of the JVM.
type pluginError struct{ error }

func (d javaDeserializer) format(*snapshot) string {
	return fmt.Sprintf("%s %s %s %s %d", javaName, d.Identity(), d.Input, d.OnError, d.batchSize)
}

func (javaDeserializer) fromFlume(_ *snapshot, offset int64) (position, error) {
	return position{Offset: offset}, nil
}

func (d javaDeserializer) open(ctx context.Context, content *snapshot, from position) (decoder, error) {
	events, err := d.Open(ctx, plugin.Input{Path: content.path, Offset: from.Offset, Charset: d.Input.String(), DecodeError: d.OnError})
	if err != nil {
		return nil, pluginError{err}
	}
	context.AfterFunc(ctx, events.Close)
	// The plugin opened the file by its name.
	if info, err := os.Stat(content.path); err != nil || versionOf(info) != content.version {
		return nil, errChanged
	}
	read := func() ([]flume.Event, error) { return events.Read(ctx, d.batchSize) }
	return &javaDecoder{read: read, content: content, from: from}, nil
}

type javaDecoder struct {
	read    func() ([]flume.Event, error)
	content *snapshot
	from    position
	// seen counts the events that are no longer in ahead.
	seen  int64
	ahead []flume.Event
	ended bool
}

func (*javaDecoder) headers() flume.Headers { return nil }
func (d *javaDecoder) position() position   { return position{d.from.Offset, d.seen} }

func (d *javaDecoder) next(batch *flume.Batch) (flume.Event, error) {
	for {
		if err := d.readAhead(); err != nil {
			return flume.Event{}, err
		}
		e := d.ahead[0]
		d.ahead, d.seen = d.ahead[1:], d.seen+1
		if d.seen > d.from.Records {
			return flume.Event{Headers: append(batch.NewHeaders(len(e.Headers)), e.Headers...), Body: batch.Copy(e.Body)}, nil
		}
	}
}

func (d *javaDecoder) readAhead() (err error) {
	if len(d.ahead) > 0 {
		return nil
	}
	if d.ended {
		return io.EOF
	}
	d.ahead, err = d.read()
	if changed := d.content.verify(); changed != nil {
		return changed
	}
	if err != nil {
		return pluginError{err}
	}
	d.ended = len(d.ahead) == 0
	if d.ended && d.seen == 0 && d.from.Offset == 0 {
		d.ahead = []flume.Event{{}} // As in Flume, a file without events gives an empty one.
	}
	return d.readAhead()
}
