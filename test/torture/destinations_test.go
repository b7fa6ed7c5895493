//go:build torture

package torture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"flume-agent/flume"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/avro"
	"flume-agent/test/rig"
)

// outage is how a collector fails.
type outage string

const (
	noOutage outage = ""
	refusing outage = "answers FAILED"
	hangsUp  outage = "hangs up"
	// stalled holds each call until the outage ends, and then refuses it.
	stalled outage = "does not answer"
	// forgetful takes one call without an answer, so that its events are sent again, and then hangs up on the rest.
	forgetful outage = "loses an answer, then hangs up"
)

// collector is the far end of an avro sink. Like an agent, it drops an event whose identity it knows.
type collector struct {
	ledger *ledger
	port   int
	// plain is the route of the events that are not dead letters.
	plain route
	// bypassed says that what the sink has not committed may later go elsewhere.
	bypassed bool

	mu     sync.Mutex
	known  map[identity]string
	outage outage
	change *sync.Cond
}

func newCollector(t *testing.T, l *ledger, plain route, bypassed bool) *collector {
	c := &collector{ledger: l, port: rig.FreePort(t), plain: plain, bypassed: bypassed, known: map[identity]string{}}
	c.change = sync.NewCond(&c.mu)
	listener, err := net.Listen("tcp", rig.Address(c.port))
	rig.Must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { c.serve(conn) })
		}
	})
	t.Cleanup(func() {
		c.set(noOutage)
		_ = listener.Close()
		serving.Wait()
	})
	return c
}

func (c *collector) set(o outage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outage = o
	c.change.Broadcast()
}

func (c *collector) down() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outage != noOutage
}

func (c *collector) serve(conn net.Conn) {
	defer conn.Close()
	in, responder := rpc.NewMessageReader(conn, 64<<20, nil), new(avro.Protocol).NewResponder()
	defer in.Discard()
	for in.Await() == nil {
		request, err := responder.ReadRequest(in)
		if err != nil {
			return
		}
		in.Discard()
		met := noOutage
		if request.Batch != nil {
			met = c.receive(request.Batch.Events, identities(request.Stamp))
			request.Batch.Release()
		}
		if met == hangsUp || met == forgetful {
			return
		}
		if _, err := conn.Write(responder.AppendReply(nil, met == noOutage)); err != nil {
			return
		}
	}
}

type identity struct{ series, number uint64 }

// identities reads a stamp. A sink behind a memory channel sends none.
func identities(stamp []byte) (ids []identity) {
	if len(stamp) == 0 {
		return nil
	}
	series, rest := binary.BigEndian.Uint64(stamp[2:]), bytes.NewReader(stamp[10:])
	_, _ = binary.ReadUvarint(rest) // The low mark.
	for number := uint64(0); rest.Len() > 0; {
		gap, _ := binary.ReadUvarint(rest)
		count, _ := binary.ReadUvarint(rest)
		for number += gap; count > 0; number, count = number+1, count-1 {
			ids = append(ids, identity{series, number})
		}
	}
	return ids
}

// receive returns the outage that the call met.
func (c *collector) receive(events []flume.Event, ids []identity) outage {
	c.mu.Lock()
	defer c.mu.Unlock()
	met, excused := c.outage, 0
	for c.outage == stalled {
		c.change.Wait()
	}
	if met == forgetful {
		c.outage, excused = hangsUp, when(ids == nil || c.bypassed, 1)
	} else if met != noOutage {
		return met
	}
	for i, e := range events {
		if ids != nil && c.knows(ids[i], e.Body) {
			// An answer that is lost again is an excuse again.
			c.ledger.update(c.ledger.numbers(e.Body), func(e *entry) { e.copies[primary].excused += excused })
			continue
		}
		if _, letter := e.Headers.Get("flume.deadLetter.reason"); letter {
			c.ledger.deliver(primary, e.Body, true, excused)
		} else {
			c.ledger.deliver(c.plain, e.Body, false, excused)
		}
	}
	return met
}

// knows reports whether an event has arrived before. An identity that comes with another body makes a stray.
func (c *collector) knows(id identity, text []byte) bool {
	before, known := c.known[id]
	if known && before != string(text) {
		c.ledger.deliver(c.plain, fmt.Appendf(nil, "the identity of %.10s… on %s", before, text), false, 0)
	}
	c.known[id] = string(text)
	return known
}

// outputFolder is where an hdfs or file_roll sink writes.
type outputFolder struct {
	ledger  *ledger
	dir     string
	offsets map[string]int64
}

func wholeLines(text []byte) []byte { return text[:bytes.LastIndexByte(text, '\n')+1] }

// follow marks the events that were added to the files as seen.
func (o *outputFolder) follow() {
	for _, path := range rig.Files(o.dir) {
		file, err := os.Open(path)
		if err != nil {
			continue // It has just been given its final name.
		}
		name := strings.TrimSuffix(path, ".tmp")
		text, _ := io.ReadAll(io.NewSectionReader(file, o.offsets[name], 1<<40))
		_ = file.Close()
		text = wholeLines(text)
		o.offsets[name] += int64(len(text))
		o.ledger.update(o.ledger.numbers(text), func(e *entry) { e.copies[primary].seen = true })
	}
}

// collect records a file's text as delivered, once nothing more can be added to it.
func (o *outputFolder) collect(path string, text []byte, excused int) {
	delete(o.offsets, strings.TrimSuffix(path, ".tmp"))
	for line := range bytes.Lines(text) {
		o.ledger.deliver(primary, bytes.TrimSuffix(line, []byte("\n")), false, excused)
	}
}
