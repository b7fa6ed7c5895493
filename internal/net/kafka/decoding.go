package kafka

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/avro"
)

// Decoding says how records become events.
type Decoding struct {
	// FlumeFormat takes the value for an Avro record of headers and body.
	FlumeFormat bool
	// Provenance adds the timestamp, partition and offset headers.
	Provenance bool
	// TopicHeader, if set, gets the record's topic.
	TopicHeader string
	// Headers maps events' headers to the records' headers that they come from.
	Headers map[string]string
}

// rename pairs an event's header with a record's.
type rename struct{ event, record string }

func renames(headers map[string]string) (pairs []rename) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		pairs = append(pairs, rename{name, headers[name]})
	}
	return pairs
}

// Decoder makes events of records, for one goroutine.
type Decoder struct {
	decoding   Decoding
	renames    []rename
	log        *zap.Logger
	unreadable *atomic.Int64
}

// NewDecoder returns a decoder that counts and logs in env.
func NewDecoder(decoding Decoding, env *flume.Env) *Decoder {
	return &Decoder{decoding, renames(decoding.Headers), env.Log, env.Metrics.Counter("EventReadFail", "Reads that failed or met bad input.")}
}

// Decode returns a batch with an event for each of one partition's records. It keeps nothing of theirs.
func (d *Decoder) Decode(records []*kgo.Record) *flume.Batch {
	size := 0
	for _, r := range records {
		size += len(r.Value)
	}
	batch := flume.NewBatch(len(records))
	space := batch.Alloc(size)
	var partition, timestamp number
	var digits [20]byte
	for i, r := range records {
		n := copy(space, r.Value)
		d.add(batch, r, space[:n:n])
		space = space[n:]
		if !d.decoding.Provenance && r.Key == nil {
			continue
		}
		const most = 5 // timestamp, topic, partition, offset and key
		e := &batch.Events[i]
		headers := headerSet{append(batch.NewHeaders(len(e.Headers)+len(d.renames)+most), e.Headers...)}
		d.copyHeaders(batch, &headers, r)
		if d.decoding.Provenance {
			headers.fill("timestamp", timestamp.text(batch, millis(r)))
			if d.decoding.TopicHeader != "" {
				headers.fill(d.decoding.TopicHeader, r.Topic)
			}
			headers.fill("partition", partition.text(batch, int64(r.Partition)))
			headers.fill("offset", batch.Text(strconv.AppendInt(digits[:0], r.Offset, 10)))
		}
		if r.Key != nil {
			headers.set(keyHeader, batch.Text(r.Key))
		}
		e.Headers = headers.Headers
	}
	return batch
}

// add keeps a value that is not in Flume's format as a body, since skipping it would lose it.
func (d *Decoder) add(batch *flume.Batch, r *kgo.Record, value []byte) {
	if n := len(batch.Events); d.decoding.FlumeFormat {
		rest, err := avro.DecodeEvent(batch, value)
		if err == nil && len(rest) == 0 {
			return
		}
		if err == nil {
			batch.Events, err = batch.Events[:n], errors.New("bytes follow the event")
		}
		d.unreadable.Add(1)
		d.log.Warn("a record is not in Flume's event format, so its whole value becomes the body",
			zap.Stringer("partition", PartitionID{r.Topic, r.Partition}), zap.Int64("offset", r.Offset), zap.Error(err))
	}
	batch.Add(nil, value)
}

func (d *Decoder) copyHeaders(batch *flume.Batch, headers *headerSet, r *kgo.Record) {
	for _, wanted := range d.renames {
		for _, header := range r.Headers {
			if header.Key == wanted.record {
				headers.set(wanted.event, batch.Text(header.Value))
			}
		}
	}
}

// millis is -1, as in Java, for a record from before Kafka had timestamps.
func millis(r *kgo.Record) int64 {
	if r.Timestamp.IsZero() {
		return -1
	}
	return r.Timestamp.UnixMilli()
}

// headerSet is headers that no event has yet, and so may be changed in place.
type headerSet struct{ flume.Headers }

// fill adds a header that is absent.
func (h *headerSet) fill(key, value string) {
	if _, ok := h.Get(key); !ok {
		h.Headers = append(h.Headers, flume.Header{Key: key, Value: value})
	}
}

func (h *headerSet) set(key, value string) {
	for i := range h.Headers {
		if h.Headers[i].Key == key {
			h.Headers[i].Value = value
			return
		}
	}
	h.Headers = append(h.Headers, flume.Header{Key: key, Value: value})
}

// number remembers the text of a value that neighbouring records mostly share.
type number struct {
	value  int64
	digits string
}

func (n *number) text(batch *flume.Batch, value int64) string {
	if n.digits == "" || n.value != value {
		var digits [20]byte
		*n = number{value, batch.Text(strconv.AppendInt(digits[:0], value, 10))}
	}
	return n.digits
}
