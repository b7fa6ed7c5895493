package kafka

import (
	"math"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/flume"
	"flume-agent/internal/java/javaregex"
)

// Group is the keys that say whose offsets a consumer keeps, to embed in a component's options.
type Group struct {
	ID      string `key:"kafka.consumer.group.id" old:"groupId" default:"flume" help:"The consumer group, whose members share the partitions and their offsets."`
	Migrate bool   `key:"migrateZookeeperOffsets" default:"true" help:"With zookeeperConnect, start a partition that has no offset in Kafka at the group's offset in ZooKeeper."`
}

// Reset is the value of kafka.consumer.auto.offset.reset. Each component declares that key, since its default differs.
type Reset string

// Where to start in a partition for which the group has no offset.
const (
	Earliest Reset = "earliest"
	Latest   Reset = "latest"
	NoReset  Reset = "none"
)

func (r Reset) offset() kgo.Offset {
	switch r {
	case Earliest:
		return kgo.NewOffset().AtStart()
	case Latest:
		return kgo.NewOffset().AtEnd()
	default:
		return kgo.NoResetOffset()
	}
}

// Subscription says what a consumer reads. Of Fixed, Pattern and Topics the first that is set counts.
type Subscription struct {
	// Fixed partitions are read without joining the group.
	Fixed   []PartitionID
	Pattern *javaregex.Pattern
	Topics  []string
	Group   Group
	Reset   Reset
	// Resume says that records, once handed over, stay on their way whatever
	// becomes of their partition. One that comes back is then read from where it was.
	Resume bool
}

// ConsumerProperties is the keys below kafka.consumer.
type ConsumerProperties struct {
	ClientProperties
	FetchMinBytes     int32         `key:"fetch.min.bytes" default:"1" unit:"bytes" help:"How much a broker gathers before it answers a fetch."`
	FetchMaxWait      time.Duration `key:"fetch.max.wait.ms" default:"500" unit:"ms" help:"The longest that a broker waits for fetch.min.bytes."`
	FetchMaxBytes     int32         `key:"fetch.max.bytes" default:"52428800" min:"1" unit:"bytes" help:"The most in one fetch from a broker. A record batch may decompress to four times this, or 64 MiB."`
	PartitionMaxBytes int32         `key:"max.partition.fetch.bytes" default:"1048576" min:"1" unit:"bytes" help:"The most in one fetch from a partition. A larger record batch still arrives."`
	SessionTimeout    time.Duration `key:"session.timeout.ms" default:"10000" min:"100" max:"2147483647" unit:"ms" help:"How long the group waits for a silent member before it shares out its partitions."`
	Heartbeat         time.Duration `key:"heartbeat.interval.ms" default:"3000" min:"1" unit:"ms" help:"How often to tell the group that this member lives."`
	RebalanceTimeout  time.Duration `key:"max.poll.interval.ms" default:"300000" min:"100" max:"2147483647" unit:"ms" help:"How long the group waits for its members in a rebalance. A full channel never costs a member its place."`
	Strategies        []string      `key:"partition.assignment.strategy" sep:"," default:"org.apache.kafka.clients.consumer.RangeAssignor" oneof:"org.apache.kafka.clients.consumer.RangeAssignor org.apache.kafka.clients.consumer.RoundRobinAssignor org.apache.kafka.clients.consumer.StickyAssignor org.apache.kafka.clients.consumer.CooperativeStickyAssignor" help:"The ways to share out partitions, in order of preference."`
	InstanceID        string        `key:"group.instance.id" help:"A lasting name in the group, so that a quick restart causes no rebalance."`
	Isolation         string        `key:"isolation.level" default:"read_uncommitted" oneof:"read_uncommitted read_committed" help:"Whether to leave out the records of open and aborted transactions."`
	Rack              string        `key:"client.rack" help:"The agent's rack, for brokers that let it read from a near replica."`
	CreateTopics      bool          `key:"allow.auto.create.topics" default:"true" help:"Let brokers that create topics on demand create those named here."`
	ExcludeInternal   bool          `key:"exclude.internal.topics" default:"true" help:"Keep Kafka's own topics from matching a regex."`
	CheckCRCs         bool          `key:"check.crcs" default:"true" help:"Verify each record batch's checksum."`
	KeyDeserializer   string        `key:"key.deserializer" oneof:"org.apache.kafka.common.serialization.StringDeserializer org.apache.kafka.common.serialization.ByteArrayDeserializer" help:"Either keeps the bytes as they are."`
	ValueDeserializer string        `key:"value.deserializer" oneof:"org.apache.kafka.common.serialization.StringDeserializer org.apache.kafka.common.serialization.ByteArrayDeserializer" help:"Either keeps the bytes as they are."`

	AutoCommit     flume.NoEffect `key:"enable.auto.commit" help:"As in Flume, only offsets of delivered events are committed."`
	CommitInterval flume.NoEffect `key:"auto.commit.interval.ms" help:"Offsets are committed soon after their events are safe."`
	MaxPollRecords flume.NoEffect `key:"max.poll.records" help:"The component's own batch size decides."`
}

func (p ConsumerProperties) fetchOptions(s Subscription) []kgo.Opt {
	const largest, responseOverhead = 1 << 29, 100 << 20
	fetchBytes := min(p.FetchMaxBytes, largest)
	options := []kgo.Opt{
		kgo.FetchMinBytes(p.FetchMinBytes), kgo.FetchMaxWait(clamp(p.FetchMaxWait, 10*time.Millisecond, longestTimeout)),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(p.PartitionMaxBytes), kgo.BrokerMaxReadBytes(fetchBytes + responseOverhead),
		kgo.MaxDecompressBatchBytes(clamp(4*int(fetchBytes), 64<<20, math.MaxInt32)),
		kgo.ConsumeResetOffset(s.Reset.offset()), kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()), kgo.Rack(p.Rack),
	}
	if p.readsCommitted() {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	if p.CreateTopics && s.Fixed == nil && s.Pattern == nil {
		options = append(options, kgo.AllowAutoTopicCreation())
	}
	if !p.CheckCRCs {
		options = append(options, kgo.DisableFetchCRCValidation())
	}
	return options
}

func (p ConsumerProperties) readsCommitted() bool { return p.Isolation == "read_committed" }

func (p ConsumerProperties) groupOptions(group string) []kgo.Opt {
	var balancers []kgo.GroupBalancer
	for _, class := range p.Strategies {
		balancers = append(balancers, balancer(class))
	}
	options := []kgo.Opt{
		kgo.ConsumerGroup(group), kgo.Balancers(balancers...), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.SessionTimeout(p.SessionTimeout), kgo.HeartbeatInterval(p.Heartbeat), kgo.RebalanceTimeout(p.RebalanceTimeout),
	}
	if p.InstanceID != "" {
		options = append(options, kgo.InstanceID(p.InstanceID))
	}
	return options
}

func balancer(class string) kgo.GroupBalancer {
	switch class[strings.LastIndexByte(class, '.')+1:] {
	case "RoundRobinAssignor":
		return kgo.RoundRobinBalancer()
	case "StickyAssignor":
		return kgo.StickyBalancer()
	case "CooperativeStickyAssignor":
		return kgo.CooperativeStickyBalancer()
	default:
		return kgo.RangeBalancer()
	}
}
