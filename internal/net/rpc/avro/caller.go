package avro

import (
	"encoding/binary"
	"errors"
	"fmt"

	"flume-agent/flume"
	"flume-agent/internal/format/avro"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/net/rpc"
)

type caller struct {
	// serial and answered are the numbers of the latest call and the latest answer.
	serial, answered      int32
	connected, keepsOrder bool
	// declaring says that the server did not know the hash, and needs the text.
	declaring bool
}

func (c *caller) AppendCall(dst []byte, events []flume.Event, extras rpc.Extras) []byte {
	c.serial++
	dst, start := startPack(dst, c.serial)
	if !c.connected {
		dst = c.handshake().appendTo(dst)
	}
	dst = avro.AppendBytes(appendMetadata(dst, extras), "appendBatch")
	if len(events) > 0 {
		dst = binary.AppendVarint(dst, int64(len(events)))
	}
	for i := range events {
		dst = avro.AppendEvent(dst, &events[i])
	}
	return rpc.EndPiece(append(dst, 0), start)
}

func (c *caller) handshake() handshakeRequest {
	request := handshakeRequest{clientHash: flumeHash, serverHash: flumeHash}
	if c.declaring {
		request.clientProtocol = []byte(declaration)
	}
	return request
}

func (c *caller) ReadReply(in *rpc.MessageReader) error {
	serial, r, err := readPack(in)
	if err != nil {
		return err
	}
	if c.answered++; serial != c.answered {
		return fmt.Errorf("call %d got the answer to call %d", c.answered, serial)
	}
	if !c.connected {
		if err := c.readHandshake(r); err != nil {
			return err
		}
	}
	if readMetadata(r).Order == rpc.Asks {
		c.keepsOrder = true
	}
	failed, value := r.Byte() != noError, r.Varint()
	switch {
	case r.Err() != nil:
		return fmt.Errorf("not a Flume Avro answer: %w", r.Err())
	case failed:
		return fmt.Errorf("the peer raised an error: %.500q", avro.ReadBytes(r))
	case value == statusOK:
		return nil
	case value == statusFailed:
		return rpc.ErrRefused
	}
	return rpc.ErrUnknown
}

func (c *caller) PeerKeepsOrder() bool { return c.keepsOrder }

func (c *caller) readHandshake(r *wire.Reader) error {
	response, err := readHandshakeResponse(r)
	if err != nil {
		return err
	}
	if response.serverProtocol != nil {
		if err := checkDeclaration(response.serverProtocol); err != nil {
			return err
		}
	}
	switch {
	case response.match != matchNone:
		c.connected = true
		return nil
	case c.declaring:
		return errors.New("the peer refuses Flume's Avro protocol")
	}
	c.declaring = true
	return rpc.ErrRepeat
}
