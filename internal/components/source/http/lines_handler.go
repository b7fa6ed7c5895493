package http

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"

	"flume-agent/flume"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/java/charset"
	"flume-agent/internal/net/httpserver"
)

// linesHandler makes an event of each line that is not empty.
type linesHandler struct {
	flume.Stateless
	httpserver.Limits
}

func (h linesHandler) body() httpserver.BodyRules {
	return httpserver.BodyRules{Limit: h.RequestLimit()}
}

func (h linesHandler) mostEvents() int { return bookkeepingLimit(h.Limits) / wire.EventCost }

func (h linesHandler) guessEvents(body []byte) int {
	return min(bytes.Count(body, []byte("\n"))+1, h.mostEvents())
}

func (h linesHandler) addEvents(batch *flume.Batch, request *http.Request, body []byte, meter *httpserver.Meter) error {
	text, err := inUTF8(body, charsetOf(request), meter)
	if err != nil {
		return err
	}
	number, most := 0, h.mostEvents()
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte(jsontext.ByteOrderMark))) {
		number++
		line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		switch {
		case len(line) == 0:
		case len(line) > h.MaxEventSize:
			return fmt.Errorf("line %d is %w", number, h.EventLimit())
		case len(batch.Events) == most:
			return fmt.Errorf("with more than %d lines the request is %w", most, h.RequestLimit())
		default:
			batch.Add(nil, line[:len(line):len(line)])
		}
	}
	return nil
}

// inUTF8 converts body from the charset of that name, which may be empty.
func inUTF8(body []byte, name string, meter *httpserver.Meter) ([]byte, error) {
	if name = cmp.Or(name, markedCharset(body)); name == "" {
		return body, nil
	}
	set, err := charset.Lookup(name)
	if err != nil {
		return nil, fmt.Errorf("the charset %.40q is not known", name)
	}
	if set.IsUTF8() || set.String() == "US-ASCII" { // To convert ASCII could only destroy the bytes that are not.
		return body, nil
	}
	const growth = 4 // A byte can become three, in a buffer that doubles.
	if err := meter.Reserve(growth * len(body)); err != nil {
		return nil, err
	}
	return set.Decode(body), nil
}

// markedCharset returns the wide charset whose byte order mark begins body, as when Windows saves text, or "".
func markedCharset(body []byte) string {
	begins := func(mark string) bool { return bytes.HasPrefix(body, []byte(mark)) }
	switch {
	case begins("\xff\xfe\x00\x00"), begins("\x00\x00\xfe\xff"):
		return "UTF-32"
	case begins("\xff\xfe"), begins("\xfe\xff"):
		return "UTF-16"
	default:
		return ""
	}
}
