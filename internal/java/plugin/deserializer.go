package plugin

import (
	"context"
	"fmt"
	"hash/crc32"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
)

// Deserializer is an EventDeserializer.Builder.
type Deserializer struct{ plugin }

// NewDeserializer checks the class.
func NewDeserializer(n Naming) (*Deserializer, error) {
	p, err := n.check(jvm.Deserializer)
	return &Deserializer{p}, err
}

// Identity is the same for two deserializers that have the same class and keys.
func (d *Deserializer) Identity() string {
	return fmt.Sprintf("%s %08x", d.Class, crc32.ChecksumIEEE(fmt.Appendf(nil, "%q", d.Keys)))
}

// Input is a file, and how Flume's stream is to read it.
type Input struct {
	Path                 string
	Offset               int64
	Charset, DecodeError string
}

// Open builds a deserializer for one file. It waits for a JVM.
func (d *Deserializer) Open(ctx context.Context, in Input) (*EventReader, error) {
	session, err := d.host.Open(ctx, &d.Definition, nil)
	if err != nil {
		return nil, d.threw(err)
	}
	r := &EventReader{plugin: &d.plugin, session: session}
	if err = session.Start(ctx); err == nil {
		_, err = session.Call(jvm.NewMessage().Text(in.Path).Long(in.Offset).Text(in.Charset).Text(in.DecodeError)).Wait(ctx)
	}
	if err != nil {
		r.Close()
		return nil, d.threw(err)
	}
	return r, nil
}

// EventReader is the deserializer of one file.
type EventReader struct {
	*plugin
	session *jvm.Session
	memory  *flume.Batch
}

// Read asks for that many events, which live until the next Read. There are none at the end of the file.
func (r *EventReader) Read(ctx context.Context, most int) ([]flume.Event, error) {
	reply, err := r.session.Call(jvm.NewMessage().Int(most)).Wait(ctx)
	if err != nil {
		return nil, r.threw(err)
	}
	if r.memory != nil {
		r.memory.Release()
	}
	r.memory = reply.Memory
	reply.Events(r.memory)
	if len(r.memory.Events) == 0 {
		// As in Flume, one file's deserializer is closed before the next one's is built.
		patience, cancel := r.within(ctx, closePatience)
		defer cancel()
		select {
		case <-r.session.Close():
		case <-patience.Done():
		}
	}
	return r.memory.Events, reply.Err()
}

// Close does not wait, and may be called during a Read.
func (r *EventReader) Close() { r.session.Close() }
