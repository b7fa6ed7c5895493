package kafka

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/avro"
)

// keyHeader is the header that holds a record's key.
const keyHeader = "key"

// ErrPartition is the cause of rejecting an event that asks for a partition its topic does not have.
var ErrPartition = errors.New("no such partition")

// Placement is the keys that pin events to partitions, to embed in a component's options.
type Placement struct {
	Partition       *int32 `key:"defaultPartitionId" help:"The partition for all events. Unset, the key header's hash decides, and events without one are spread."`
	PartitionHeader string `key:"partitionIdHeader" help:"A header whose number, where present, overrides defaultPartitionId."`
}

func (p Placement) partition(headers flume.Headers) (int32, error) {
	if text, ok := optionalHeader(headers, p.PartitionHeader); ok {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 0 {
			return 0, fmt.Errorf("%w: the header %s is %.40q", ErrPartition, p.PartitionHeader, text)
		}
		return int32(n), nil
	}
	if p.Partition != nil {
		return *p.Partition, nil
	}
	return anyPartition, nil
}

// Encoding says how events become records.
type Encoding struct {
	// Topic names an event's topic. Any error rejects the event.
	Topic func(flume.Headers) (string, error)
	// FlumeFormat makes the value an Avro record of headers and body, in place of the body.
	FlumeFormat bool
	// TimestampHeader, if set, holds the record's time in milliseconds.
	TimestampHeader string
	// Headers maps events' headers to records'.
	Headers map[string]string
}

// CheckTopic returns an error if no broker would take the name.
func CheckTopic(name string) error {
	const longest = 249
	illegal := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '_' && r != '-'
	}
	if name == "" || name == "." || name == ".." || len(name) > longest || strings.ContainsFunc(name, illegal) {
		return fmt.Errorf("%.80q is not a topic name, which is 1 to %d letters, digits, dots, hyphens and underscores", name, longest)
	}
	return nil
}

// encoder fills in records, which are valid until its next reset.
type encoder struct {
	Encoding
	log     *zap.Logger
	renames []rename

	now       time.Time
	goodTopic string
	bytes     []byte
	headers   []kgo.RecordHeader
}

func (c *encoder) reset() {
	if c.bytes == nil { // A nil key or value would mean "none" where "empty" is meant.
		c.bytes = []byte{}
	}
	c.now, c.bytes, c.headers = time.Now(), c.bytes[:0], c.headers[:0]
}

func (c *encoder) encode(r *kgo.Record, e *flume.Event, placement Placement) error {
	topic, err := c.topic(e.Headers)
	if err != nil {
		return err
	}
	partition, err := placement.partition(e.Headers)
	if err != nil {
		return err
	}
	*r = kgo.Record{Topic: topic, Partition: partition, Value: e.Body, Timestamp: c.timestamp(e.Headers)}
	if start := len(c.bytes); c.FlumeFormat {
		c.bytes = avro.AppendEvent(c.bytes, e)
		r.Value = c.bytes[start:]
	} else if r.Value == nil {
		r.Value = c.copy("")
	}
	if key, ok := e.Headers.Get(keyHeader); ok {
		r.Key = c.copy(key)
	}
	start := len(c.headers)
	for _, header := range c.renames {
		if value, ok := e.Headers.Get(header.event); ok {
			c.headers = append(c.headers, kgo.RecordHeader{Key: header.record, Value: c.copy(value)})
		}
	}
	r.Headers = c.headers[start:]
	return nil
}

func (c *encoder) copy(text string) []byte {
	start := len(c.bytes)
	c.bytes = append(c.bytes, text...)
	return c.bytes[start:]
}

func (c *encoder) topic(headers flume.Headers) (string, error) {
	topic, err := c.Topic(headers)
	if err == nil && (topic != c.goodTopic || topic == "") {
		if err = CheckTopic(topic); err == nil {
			c.goodTopic = topic
		}
	}
	return topic, err
}

func (c *encoder) timestamp(headers flume.Headers) time.Time {
	text, ok := optionalHeader(headers, c.TimestampHeader)
	if !ok {
		return c.now
	}
	millis, err := strconv.ParseInt(text, 10, 64)
	if err != nil || millis < 0 || millis > math.MaxInt64/int64(time.Millisecond) {
		c.log.Warn("a header is not a time in milliseconds; the record gets the present time",
			zap.String("header", c.TimestampHeader), zap.String("value", text[:min(len(text), 40)]))
		return c.now
	}
	return time.UnixMilli(millis)
}

func optionalHeader(headers flume.Headers, name string) (string, bool) {
	if name == "" {
		return "", false
	}
	return headers.Get(name)
}
