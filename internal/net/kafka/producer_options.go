package kafka

import (
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/flume"
)

// Acks is the value of kafka.producer.acks. Each component declares that key, since its default differs.
type Acks string

// ProducerProperties is the keys below kafka.producer.
type ProducerProperties struct {
	ClientProperties
	Compression     string        `key:"compression.type" default:"none" oneof:"none gzip snappy lz4 zstd" help:"How record batches are compressed."`
	MaxRequestSize  int32         `key:"max.request.size" default:"1048576" min:"512" unit:"bytes" help:"The largest record, and record batch, before compression."`
	Idempotent      bool          `key:"enable.idempotence" default:"false" help:"Have brokers discard what a retry repeats. Needs acks = all."`
	DeliveryTimeout time.Duration `key:"delivery.timeout.ms" default:"120000" min:"1" unit:"ms" help:"How long one attempt to deliver a batch may take. The batch is then tried again."`
	MaxBlock        time.Duration `key:"max.block.ms" default:"60000" unit:"ms" help:"How long to wait for a first answer from the cluster."`
	BufferMemory    int           `key:"buffer.memory" default:"33554432" min:"1" unit:"bytes" help:"The most bytes that a channel holds on their way to the brokers. A sink holds only its batch."`
	Partitioner     string        `key:"partitioner.class" oneof:"org.apache.kafka.clients.producer.internals.DefaultPartitioner org.apache.kafka.clients.producer.RoundRobinPartitioner org.apache.kafka.clients.producer.UniformStickyPartitioner" help:"How records find their partition. Unset, by the key's hash, and without a key a batch at a time."`
	KeySerializer   string        `key:"key.serializer" oneof:"org.apache.kafka.common.serialization.StringSerializer org.apache.kafka.common.serialization.ByteArraySerializer" help:"Either writes the bytes as they are."`
	ValueSerializer string        `key:"value.serializer" oneof:"org.apache.kafka.common.serialization.StringSerializer org.apache.kafka.common.serialization.ByteArraySerializer" help:"Either writes the bytes as they are."`

	Linger    flume.NoEffect `key:"linger.ms" help:"As in Flume, a batch of events is sent as soon as it is whole."`
	BatchSize flume.NoEffect `key:"batch.size" help:"Record batches grow to max.request.size, and shrink to what the topic takes."`
	Retries   flume.NoEffect `key:"retries" help:"Events are sent until they arrive."`
	InFlight  flume.NoEffect `key:"max.in.flight.requests.per.connection" help:"Requests never overtake each other."`
}

func (p ProducerProperties) options(acks Acks, keys flume.Config) []kgo.Opt {
	const largest, requestOverhead = 1 << 29, 100 << 20
	batchBytes := min(p.MaxRequestSize, largest)
	options := []kgo.Opt{
		// With all of a round buffered before any is sent, a refused record batch
		// takes those behind it along, so that resending keeps the order.
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(1 << 30),
		kgo.AllowAutoTopicCreation(),
		kgo.RequiredAcks(acks.required()),
		kgo.ProducerBatchCompression(p.codec()),
		kgo.ProducerBatchMaxBytes(batchBytes), kgo.BrokerMaxWriteBytes(batchBytes + requestOverhead),
		kgo.ProduceRequestTimeout(min(p.RequestTimeout, longestTimeout)),
	}
	if p.Idempotent && acks.required() != kgo.AllISRAcks() {
		keys.Errorf("enable.idempotence", "needs %s = all", keys.FullKey("acks"))
	} else if p.Idempotent {
		return options
	}
	return append(options, kgo.DisableIdempotentWrite())
}

func (a Acks) required() kgo.Acks {
	switch a {
	case "0":
		return kgo.NoAck()
	case "1":
		return kgo.LeaderAck()
	default:
		return kgo.AllISRAcks()
	}
}

func (p ProducerProperties) codec() kgo.CompressionCodec {
	switch p.Compression {
	case "gzip":
		return kgo.GzipCompression()
	case "snappy":
		return kgo.SnappyCompression()
	case "lz4":
		return kgo.Lz4Compression()
	case "zstd":
		return kgo.ZstdCompression()
	default:
		return kgo.NoCompression()
	}
}

func (p ProducerProperties) partitioner() kgo.Partitioner {
	switch {
	case strings.HasSuffix(p.Partitioner, ".RoundRobinPartitioner"):
		return kgo.RoundRobinPartitioner()
	case strings.HasSuffix(p.Partitioner, ".UniformStickyPartitioner"):
		return kgo.StickyPartitioner()
	default:
		return kgo.StickyKeyPartitioner(nil) // Java's murmur2.
	}
}
