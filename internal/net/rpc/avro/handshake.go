package avro

import (
	"fmt"

	"github.com/linkedin/goavro/v2"

	"flume-agent/internal/format/avro"
	"flume-agent/internal/format/wire"
)

// maxHandshakeValues has room for over a thousand entries of metadata. Flume sends none.
const maxHandshakeValues = 4096

// The handshake's records. A protocol's text is declared as bytes, which are
// encoded as a string is, so that goavro does not copy it.
var (
	requestCodec = avro.Codec{MaxValues: maxHandshakeValues, Schema: `{"type":"record","name":"HandshakeRequest","fields":[
		{"name":"clientHash","type":{"type":"fixed","name":"MD5","size":16}},
		{"name":"clientProtocol","type":["null","bytes"]},
		{"name":"serverHash","type":"MD5"},
		{"name":"meta","type":["null",` + avro.MetadataSchema + `]}]}`}
	responseCodec = avro.Codec{MaxValues: maxHandshakeValues, Schema: `{"type":"record","name":"HandshakeResponse","fields":[
		{"name":"match","type":{"type":"enum","name":"HandshakeMatch","symbols":["BOTH","CLIENT","NONE"]}},
		{"name":"serverProtocol","type":["null","bytes"]},
		{"name":"serverHash","type":["null",{"type":"fixed","name":"MD5","size":16}]},
		{"name":"meta","type":["null",` + avro.MetadataSchema + `]}]}`}
)

// hash is the 16 bytes that stand for a protocol's text.
type hash string

// match says which of the client's hashes the server knows.
type match string

const (
	matchBoth   match = "BOTH"
	matchClient match = "CLIENT"
	matchNone   match = "NONE"
)

type handshakeRequest struct {
	clientHash, serverHash hash
	// clientProtocol is nil unless the client encloses its declaration.
	clientProtocol []byte
}

type handshakeResponse struct {
	match match
	// serverProtocol is nil unless the server encloses its declaration.
	serverProtocol []byte
}

func (h handshakeRequest) appendTo(dst []byte) []byte {
	record := avro.Fields{
		"clientHash": []byte(h.clientHash), "clientProtocol": nil, "serverHash": []byte(h.serverHash),
		"meta": goavro.Union("array", []any{}), // Java sends it empty, not null.
	}
	if h.clientProtocol != nil {
		record["clientProtocol"] = goavro.Union("bytes", h.clientProtocol)
	}
	return requestCodec.Append(dst, record)
}

// encodeHandshakeResponse encloses the server's declaration unless the client has it.
func encodeHandshakeResponse(m match) []byte {
	record := avro.Fields{"match": string(m), "serverProtocol": nil, "serverHash": nil, "meta": nil}
	if m != matchBoth {
		record["serverProtocol"] = goavro.Union("bytes", declaration)
		record["serverHash"] = goavro.Union("MD5", []byte(flumeHash))
	}
	return responseCodec.Append(nil, record)
}

func readHandshakeRequest(r *wire.Reader) (handshakeRequest, error) {
	record, err := readRecord(&requestCodec, r)
	if err != nil {
		return handshakeRequest{}, err
	}
	return handshakeRequest{
		clientHash:     hash(record["clientHash"].([]byte)),
		serverHash:     hash(record["serverHash"].([]byte)),
		clientProtocol: optionalBytes(record, "clientProtocol"),
	}, nil
}

func readHandshakeResponse(r *wire.Reader) (handshakeResponse, error) {
	record, err := readRecord(&responseCodec, r)
	if err != nil {
		return handshakeResponse{}, err
	}
	return handshakeResponse{match(record["match"].(string)), optionalBytes(record, "serverProtocol")}, nil
}

func readRecord(codec *avro.Codec, r *wire.Reader) (avro.Fields, error) {
	record, n, err := codec.Decode(r.Rest())
	if err != nil {
		return nil, fmt.Errorf("not an Avro RPC handshake: %w", err)
	}
	r.Take(int64(n))
	return record, nil
}

func optionalBytes(record avro.Fields, name string) []byte {
	union, _ := record[name].(avro.Fields)
	value, _ := union["bytes"].([]byte)
	return value
}
