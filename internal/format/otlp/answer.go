package otlp

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"flume-agent/internal/format/jsontext"
)

// Path is where logs are posted.
const Path = "/v1/logs"

// Encoding is the media type of a request, and so of its answer.
type Encoding string

// The encodings.
const (
	Protobuf Encoding = "application/x-protobuf"
	JSON     Encoding = "application/json"
)

// EncodingOf reads a Content-Type. If that is neither encoding, it returns Protobuf and false.
func EncodingOf(contentType string) (Encoding, bool) {
	media, _, _ := strings.Cut(contentType, ";")
	found := Encoding(strings.ToLower(strings.TrimSpace(media)))
	if found == JSON {
		return JSON, true
	}
	return Protobuf, found == Protobuf
}

// Response is an ExportLogsServiceResponse. The zero value is a full success.
type Response struct {
	// Rejected counts the records that the server has dropped for good.
	Rejected int64
	// Reason says why, or is a warning if there are none.
	Reason string
}

// Encode returns the body of the answer.
func (r Response) Encode(encoding Encoding) []byte {
	var w writer
	switch {
	case r == Response{} && encoding == JSON:
		return []byte("{}")
	case encoding == JSON:
		return fmt.Appendf(nil, `{"partialSuccess":{"rejectedLogRecords":"%d","errorMessage":%s}}`, r.Rejected, jsontext.AppendString(nil, r.Reason))
	case r != Response{}:
		start := w.begin(responsePartialSuccess)
		w.integer(partialRejected, protowire.VarintType, uint64(r.Rejected))
		w.text(partialReason, validText(r.Reason))
		w.end(start)
	}
	return w.out
}

// DecodeResponse reads the body of a success. With an error, it returns what came before the fault.
func DecodeResponse(body []byte, encoding Encoding) (r Response, err error) {
	var reading failure
	for f := reading.walkAs(body, encoding, responseMessage); f.next(); {
		if f.number != responsePartialSuccess {
			continue
		}
		for f := reading.walk(f.bytes()); f.next(); {
			switch f.number {
			case partialRejected:
				r.Rejected = int64(f.integer(protowire.VarintType))
			case partialReason:
				r.Reason = string(f.bytes())
			}
		}
	}
	return r, reading.err
}

// EncodeStatus returns the body of a refusal, which is a google.rpc.Status.
func EncodeStatus(reason string, encoding Encoding) []byte {
	if encoding == JSON {
		return fmt.Appendf(nil, `{"message":%s}`, jsontext.AppendString(nil, reason))
	}
	var w writer
	w.text(statusReason, validText(reason))
	return w.out
}

// DecodeStatus returns the reason in the body of a refusal, or "".
func DecodeStatus(body []byte, encoding Encoding) (reason string) {
	for f := new(failure).walkAs(body, encoding, statusMessage); f.next(); {
		if f.number == statusReason && f.kind == protowire.BytesType {
			reason = string(f.bytes())
		}
	}
	return reason
}

func (f *failure) walkAs(body []byte, encoding Encoding, message kind) fields {
	if encoding == JSON {
		body, f.err = transcode(nil, body, message)
	}
	return f.walk(body)
}
