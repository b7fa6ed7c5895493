package avro

import (
	"encoding/binary"
	"errors"
	"fmt"

	"flume-agent/internal/avroevent"
	"flume-agent/internal/event"
	"flume-agent/internal/rpc"
	"flume-agent/internal/wire"
)

type caller struct {
	serial  int32
	greeted bool
	// declaring says that the server did not know the hash, and needs the text.
	declaring bool
}

func (c *caller) AppendCall(dst []byte, events []event.Event) []byte {
	c.serial++
	dst, start := startPack(dst, c.serial)
	if !c.greeted {
		dst = c.appendHandshake(dst)
	}
	dst = avroevent.AppendBytes(append(dst, emptyMap), "appendBatch")
	if len(events) > 0 {
		dst = binary.AppendVarint(dst, int64(len(events)))
	}
	for i := range events {
		dst = avroevent.Append(dst, &events[i])
	}
	return rpc.EndPiece(append(dst, 0), start)
}

func (c *caller) appendHandshake(dst []byte) []byte {
	dst = append(dst, flumeHash...)
	if c.declaring {
		dst = avroevent.AppendBytes(append(dst, present), declaration)
	} else {
		dst = append(dst, null)
	}
	return append(append(dst, flumeHash...), present, emptyMap)
}

func (c *caller) ReadReply(in *rpc.Inbox) error {
	serial, r, err := readPack(in)
	if err != nil {
		return err
	}
	if serial != c.serial {
		return fmt.Errorf("call %d got the answer to call %d", c.serial, serial)
	}
	if !c.greeted {
		if err := c.readHandshake(r); err != nil {
			return err
		}
	}
	skipMetadata(r)
	failed, value := r.Byte() != noError, r.Varint()
	switch {
	case r.Err() != nil:
		return fmt.Errorf("not a Flume Avro answer: %w", r.Err())
	case failed:
		return fmt.Errorf("the peer raised an error: %.500q", avroevent.ReadBytes(r))
	case value == statusOK:
		return nil
	case value == statusFailed:
		return rpc.ErrRefused
	}
	return errors.New("the peer answered UNKNOWN")
}

func (c *caller) readHandshake(r *wire.Reader) error {
	match := r.Varint()
	var text []byte
	if isPresent(r) {
		text = avroevent.ReadBytes(r)
	}
	if isPresent(r) {
		readHash(r)
	}
	if isPresent(r) {
		skipMetadata(r)
	}
	if r.Err() != nil {
		return fmt.Errorf("not an Avro RPC handshake: %w", r.Err())
	}
	if text != nil {
		if err := checkDeclaration(text); err != nil {
			return err
		}
	}
	switch {
	case match == matchBoth || match == matchClient:
		c.greeted = true
		return nil
	case c.declaring:
		return errors.New("the peer refuses Flume's Avro protocol")
	}
	c.declaring = true
	return rpc.ErrRepeat
}
