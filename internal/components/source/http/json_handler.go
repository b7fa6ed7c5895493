package http

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"go.uber.org/zap"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"flume-agent/flume"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/net/httpserver"
)

// jsonHandler reads [{"headers": {...}, "body": "..."}, ...].
type jsonHandler struct {
	flume.Stateless
	httpserver.Limits
	log *zap.Logger
}

func (h jsonHandler) body() httpserver.BodyRules {
	return httpserver.BodyRules{Limit: h.RequestLimit()}
}

func (h jsonHandler) guessEvents(body []byte) int {
	return min(bytes.Count(body, []byte(`"body"`)), h.MaxRequestSize/wire.EventCost)
}

func (h jsonHandler) addEvents(batch *flume.Batch, request *http.Request, body []byte, meter *httpserver.Meter) error {
	switch name := charsetOf(request); strings.ToLower(name) {
	case "", "utf-8", "utf8":
		return h.parse(batch, bytes.TrimPrefix(body, []byte(jsontext.ByteOrderMark)), meter)
	case "utf-16":
		withMark := unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
		return h.parseWide(batch, body, meter, withMark, withMark)
	case "utf-32":
		return h.parseWide(batch, body, meter, utf32.UTF32(utf32.BigEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM))
	default:
		return fmt.Errorf("the charset %.40q is not one of UTF-8, UTF-16, UTF-32", name)
	}
}

// parseWide leaves the bodies in the request's charset, in the form that Java writes.
func (h jsonHandler) parseWide(batch *flume.Batch, body []byte, meter *httpserver.Meter, from, to encoding.Encoding) error {
	const copies = 4 // The text and the bodies, each in a buffer that grows.
	if err := meter.Reserve(copies * len(body)); err != nil {
		return err
	}
	text, err := from.NewDecoder().Bytes(body)
	if err != nil {
		return err
	}
	if err := h.parse(batch, text, meter); err != nil {
		return err
	}
	encoder := to.NewEncoder()
	for i := range batch.Events {
		if e := &batch.Events[i]; len(e.Body) > 0 {
			e.Body, err = encoder.Bytes(e.Body)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// eventReader cuts events out of a JSON text.
type eventReader struct {
	jsonReader
	httpserver.Limits
	batch   *flume.Batch
	meter   *httpserver.Meter
	headers flume.Headers
	// bookkeeping is the memory that events take besides their text.
	bookkeeping int
	// bodiless counts the objects with no body, but for those of headers alone, which are meant so.
	bodiless int
}

func (h jsonHandler) parse(batch *flume.Batch, text []byte, meter *httpserver.Meter) error {
	r := eventReader{jsonReader: jsonReader{text: text}, Limits: h.Limits, batch: batch, meter: meter}
	r.list("[]", "an array of events", r.readEvent)
	r.end()
	if r.err == nil && r.bodiless > 0 {
		h.log.Warn(`JSON objects with no "body" became empty events, and their other fields are ignored; `+
			`send [{"headers": {...}, "body": "..."}], or set handler = blob`, zap.Int("events", r.bodiless))
	}
	return r.err
}

func (r *eventReader) readEvent() {
	var e flume.Event
	hasBody, hasOthers := false, false
	r.object("an event, which is an object", func(name []byte) {
		switch {
		case r.null():
		case string(name) == "headers":
			e.Headers = r.readHeaders()
		case string(name) == "body":
			e.Body = r.scalar("the body, which is a string")
			hasBody = true
		default:
			r.skipValue(0)
			hasOthers = true
		}
	})
	if !hasBody && (hasOthers || len(e.Headers) == 0) {
		r.bodiless++
	}
	if e.Bytes() > r.MaxEventSize {
		r.fail(r.EventLimit())
	}
	r.charge(wire.EventCost, 0)
	r.batch.Add(e.Headers, e.Body)
}

func (r *eventReader) readHeaders() flume.Headers {
	r.headers = r.headers[:0]
	r.object("the headers, which are an object", func(name []byte) {
		if !r.null() {
			value := r.scalar("a header's value, which is a string")
			r.charge(wire.HeaderCost, len(name)+len(value))
			r.headers = append(r.headers, flume.Header{Key: r.batch.Text(name), Value: r.batch.Text(value)})
		}
	})
	inOrder := append(r.batch.NewHeaders(len(r.headers)), r.headers...)
	slices.SortFunc(r.headers, func(a, b flume.Header) int { return cmp.Compare(a.Key, b.Key) })
	if len(slices.CompactFunc(r.headers, func(a, b flume.Header) bool { return a.Key == b.Key })) < len(inOrder) {
		r.fail(fmt.Errorf("event %d has two headers of one name", len(r.batch.Events)+1))
	}
	return inOrder
}

// charge accounts for an event or header of that size, and for the text that is copied for it.
func (r *eventReader) charge(size, text int) {
	const growth = 2 // It covers the spare room of slices that grow.
	r.bookkeeping += size
	if r.bookkeeping > bookkeepingLimit(r.Limits) {
		r.fail(r.RequestLimit())
	} else if err := r.meter.Charge(growth*size + text); err != nil {
		r.fail(err)
	}
}
