package otlp

import (
	"cmp"
	"encoding/hex"
	"errors"
	"strconv"
	"time"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	"flume-agent/flume"
	"flume-agent/internal/format/nocopy"
	"flume-agent/internal/format/wire"
)

// ErrTooMuch says that the events of a request take more than [Limits.Allowance].
var ErrTooMuch = errors.New("the records take too much memory as events; send fewer in a request")

// Limits bounds what a request may become.
type Limits struct {
	// Allowance is the bytes that the events may take, besides the bodies that are cut out of the request. Two bytes
	// make a record, and every record repeats the attributes of its resource, so the request's size is no bound.
	Allowance int
	// Charge is told of memory before it is taken. Its error ends the decoding.
	Charge func(bytes int) error
}

// Decode adds the records of an ExportLogsServiceRequest to batch. Bodies are cut out of request.
// A record without a time gets now. After an error, batch is of no use.
func Decode(batch *flume.Batch, request []byte, encoding Encoding, limits Limits, now time.Time) (err error) {
	if encoding == JSON {
		if err := limits.Charge(len(request)); err != nil {
			return err
		}
		if request, err = transcode(batch.Alloc(len(request))[:0], request, requestMessage); err != nil {
			return err
		}
	}
	d := decoder{Limits: limits, batch: batch, now: wholeMillis(now)}
	for f := d.walk(request); f.next(); {
		if f.number == requestResourceLogs {
			d.resourceLogs(f.bytes())
		}
	}
	return d.err
}

type decoder struct {
	failure
	Limits
	pending
	batch *flume.Batch
	now   uint64
}

// pending is the headers of the next event: the resource's, then the scope's, then the record's.
type pending struct {
	pairs []pair
	// size is the length of the pairs' text.
	size int
	// scratch holds whatever text is not in the request as it stands.
	scratch []byte
}

type pair struct{ key, value []byte }

// rewind takes back what was added since an earlier copy.
func (p *pending) rewind(to pending) {
	p.pairs, p.size, p.scratch = p.pairs[:len(to.pairs)], to.size, p.scratch[:len(to.scratch)]
}

// spend reports whether n more bytes may be taken.
func (d *decoder) spend(n int) bool {
	const growth = 2 // The spare room of slices that grow.
	if d.Allowance -= n; d.Allowance < 0 {
		d.fail(ErrTooMuch)
	} else if d.err == nil {
		d.err = d.Charge(growth * n)
	}
	return d.err == nil
}

// resourceLogs walks twice, as scopeLogs does, since fields may come in any order.
func (d *decoder) resourceLogs(message []byte) {
	defer d.rewind(d.pending)
	for f := d.walk(message); f.next(); {
		if f.number == resourceLogsResource {
			d.resource(f.bytes())
		}
	}
	for f := d.walk(message); f.next(); {
		if f.number == resourceLogsScopeLogs {
			d.scopeLogs(f.bytes())
		}
	}
}

func (d *decoder) resource(message []byte) {
	for f := d.walk(message); f.next(); {
		if f.number == resourceAttributes {
			d.attribute(resourcePrefix, f.bytes())
		}
	}
}

func (d *decoder) scopeLogs(message []byte) {
	defer d.rewind(d.pending)
	for f := d.walk(message); f.next(); {
		if f.number == scopeLogsScope {
			d.scope(f.bytes())
		}
	}
	for f := d.walk(message); f.next(); {
		if f.number == scopeLogsRecords {
			d.record(f.bytes())
		}
	}
}

func (d *decoder) scope(message []byte) {
	for f := d.walk(message); f.next(); {
		switch f.number {
		case scopeName:
			d.addText(scopeNameHeader, f.bytes())
		case scopeVersion:
			d.addText(scopeVersionHeader, f.bytes())
		case scopeAttributes:
			d.attribute(scopePrefix, f.bytes())
		}
	}
}

func (d *decoder) record(message []byte) {
	defer d.rewind(d.pending)
	repeated := d.size
	var body []byte
	var happened, observed uint64
	for f := d.walk(message); f.next(); {
		switch f.number {
		case recordTime:
			happened = f.integer(protowire.Fixed64Type)
		case recordObservedTime:
			observed = f.integer(protowire.Fixed64Type)
		case recordBody:
			body = f.bytes()
		case recordAttributes:
			d.attribute("", f.bytes())
		case recordSeverityText:
			d.addText(severityTextHeader, f.bytes())
		case recordSeverityNumber:
			d.addNumber(severityNumberHeader, int64(int32(f.integer(protowire.VarintType))))
		case recordTraceID:
			d.addID(traceIDHeader, f.bytes(), traceIDSize)
		case recordSpanID:
			d.addID(spanIDHeader, f.bytes(), spanIDSize)
		case recordFlags:
			d.addNumber(flagsHeader, int64(uint8(f.integer(protowire.Fixed32Type))))
		case recordEventName:
			d.addText(eventNameHeader, f.bytes())
		}
	}
	nanos := cmp.Or(happened, observed, d.now)
	d.add(d.join(timestampHeader, nil), d.digits(int64(nanos/nanosPerMilli)))
	d.addNumber(nanosHeader, int64(nanos%nanosPerMilli))
	if body = d.body(d.value(body)); d.spend(wire.EventCost + len(d.pairs)*wire.HeaderCost + repeated) {
		d.addEvent(body)
	}
}

func (d *decoder) addEvent(body []byte) {
	headers := wire.NextHeaders(d.batch)
	for i, p := range d.pairs {
		headers.Add(p.key, p.value, len(d.pairs)-i-1)
	}
	d.batch.Add(headers.Done(), body)
}

func (d *decoder) attribute(prefix string, message []byte) {
	key, value := d.keyValue(message)
	if prefix == "" && isTaken(nocopy.String(key)) {
		prefix = recordPrefix
	}
	if prefix != "" {
		key = d.join(prefix, key)
	}
	d.add(key, d.headerValue(value))
}

func (d *decoder) add(key, value []byte) {
	if d.spend(int(unsafe.Sizeof(pair{})) + len(key) + len(value)) {
		d.pairs = append(d.pairs, pair{key, value})
		d.size += len(key) + len(value)
	}
}

// addText adds a field's header, unless the field has the value that means that it is not set. So do addNumber and addID.
func (d *decoder) addText(header string, text []byte) {
	if len(text) > 0 {
		d.add(d.join(header, nil), text)
	}
}

func (d *decoder) addNumber(header string, n int64) {
	if n != 0 {
		d.addText(header, d.digits(n))
	}
}

func (d *decoder) addID(header string, id []byte, size int) {
	if isID(id, size) {
		d.addText(header, d.keep(hex.AppendEncode(d.scratch, id)))
	}
}

func (d *decoder) digits(n int64) []byte { return d.keep(strconv.AppendInt(d.scratch, n, 10)) }

func (d *decoder) join(prefix string, rest []byte) []byte {
	return d.keep(append(append(d.scratch, prefix...), rest...))
}

// keep takes the result of appending to scratch, and returns what was appended.
func (d *decoder) keep(longer []byte) []byte {
	added := longer[len(d.scratch):]
	d.scratch = longer
	return added
}
