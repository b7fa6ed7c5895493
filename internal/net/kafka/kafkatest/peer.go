// Package kafkatest is the other side of Kafka in tests: a client, and a fake cluster.
package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/internal/testing/expect"
)

// Peer is a test's own client of a cluster, real or fake.
type Peer struct {
	// Bootstrap is the value for kafka.bootstrap.servers.
	Bootstrap string
	Admin     *kadm.Client

	client  *kgo.Client
	options []kgo.Opt
}

// NewPeer returns a client that is closed when the test ends.
func NewPeer(t testing.TB, brokers ...string) *Peer {
	t.Helper()
	p := &Peer{Bootstrap: strings.Join(brokers, ","), options: []kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(10 * time.Millisecond), kgo.DisableClientMetrics(),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }), kgo.RequestRetries(1000),
	}}
	p.client = p.connect(t, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1),
		kgo.DisableIdempotentWrite(), kgo.ProducerBatchCompression(kgo.NoCompression()))
	p.Admin = kadm.NewClient(p.client)
	t.Cleanup(p.client.Close)
	return p
}

func (p *Peer) connect(t testing.TB, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, p.options...)...)
	expect.NoError(t, err)
	return client
}

func patiently(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), expect.Patience)
	t.Cleanup(cancel)
	return ctx
}

// CreateTopic makes a topic with a replica on every broker. Each setting is key=value.
func (p *Peer) CreateTopic(t testing.TB, topic string, partitions int, settings ...string) {
	t.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	replicas := strings.Count(p.Bootstrap, ",") + 1
	var err error
	expect.Eventually(t, "a deletion of "+topic+" to finish", func() bool {
		_, err = p.Admin.CreateTopic(patiently(t), int32(partitions), int16(replicas), configs, topic)
		return !errors.Is(err, kerr.TopicAlreadyExists)
	})
	expect.NoError(t, err)
	p.AwaitLeaders(t, topic, partitions)
}

// DeleteTopic deletes a topic, and has the test's client forget it.
func (p *Peer) DeleteTopic(t testing.TB, topic string) {
	t.Helper()
	_, err := p.Admin.DeleteTopic(patiently(t), topic)
	expect.NoError(t, err)
	p.client.PurgeTopicsFromClient(topic)
}

// GrowTopic raises a topic's number of partitions.
func (p *Peer) GrowTopic(t testing.TB, topic string, partitions int) {
	t.Helper()
	_, err := p.Admin.UpdatePartitions(patiently(t), partitions, topic)
	expect.NoError(t, err)
	p.AwaitLeaders(t, topic, partitions)
	p.client.PurgeTopicsFromProducing(topic)
}

// AwaitLeaders waits until that many partitions of a topic answer.
func (p *Peer) AwaitLeaders(t testing.TB, topic string, partitions int) {
	t.Helper()
	expect.Eventually(t, "the leaders of "+topic, func() bool {
		ends, err := p.Admin.ListEndOffsets(patiently(t), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) == partitions
	})
}

// Produce writes records to the topics and partitions that they name.
func (p *Peer) Produce(t testing.TB, records ...*kgo.Record) {
	t.Helper()
	expect.NoError(t, p.client.ProduceSync(patiently(t), records...).FirstErr())
}

// Send writes a record with each value to one partition.
func (p *Peer) Send(t testing.TB, topic string, partition int, values ...string) {
	t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte(value)}
	}
	p.Produce(t, records...)
}

// Count returns the number of records ever written to a topic.
func (p *Peer) Count(t testing.TB, topic string) int {
	t.Helper()
	total := 0
	expect.Eventually(t, "the end of "+topic, func() bool {
		ends, err := p.Admin.ListEndOffsets(patiently(t), topic)
		total = 0
		ends.Each(func(end kadm.ListedOffset) { total += int(end.Offset) })
		return err == nil && ends.Error() == nil
	})
	return total
}

// Records returns all that a topic holds now.
func (p *Peer) Records(t testing.TB, topic string) []*kgo.Record {
	t.Helper()
	count, ctx := p.Count(t, topic), patiently(t)
	client := p.connect(t, kgo.ConsumeTopics(topic), kgo.FetchMaxWait(10*time.Millisecond))
	defer client.Close()
	var records []*kgo.Record
	for len(records) < count {
		fetches := client.PollFetches(ctx)
		expect.NoError(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// Committed returns a group's offset in a partition, or -1.
func (p *Peer) Committed(t testing.TB, group, topic string, partition int) int {
	t.Helper()
	admin := kadm.NewClient(p.connect(t)) // An old client may know only a coordinator that has died.
	defer admin.Close()
	offsets, _ := admin.FetchOffsets(patiently(t), group) // A group that does not exist has no offsets.
	if offset, ok := offsets.Lookup(topic, int32(partition)); ok {
		return int(offset.At)
	}
	return -1
}

// SetOffset moves the offset of a group that has no members, as an operator's tool does.
func (p *Peer) SetOffset(t testing.TB, group string, offset kadm.Offset) {
	t.Helper()
	offset.LeaderEpoch = -1
	expect.NoError(t, p.Admin.CommitAllOffsets(patiently(t), group, kadm.OffsetsList{offset}.Offsets()))
}

// AwaitCommit waits until a group's offset in a partition is the given one.
func (p *Peer) AwaitCommit(t testing.TB, group, topic string, partition, offset int) {
	t.Helper()
	expect.Eventually(t, fmt.Sprintf("%s to commit %s:%d at %d", group, topic, partition, offset), func() bool {
		return p.Committed(t, group, topic, partition) == offset
	})
}

// AwaitMembers waits until a group is stable with that many members.
func (p *Peer) AwaitMembers(t testing.TB, group string, members int) {
	t.Helper()
	expect.Eventually(t, fmt.Sprintf("%d members in %s", members, group), func() bool {
		groups, _ := p.Admin.DescribeGroups(patiently(t), group)
		return groups[group].State == "Stable" && len(groups[group].Members) == members
	})
}

// Values returns the records' values.
func Values(records []*kgo.Record) []string {
	values := make([]string, len(records))
	for i, record := range records {
		values[i] = string(record.Value)
	}
	return values
}

// DeleteBefore deletes a partition's records below offset, as retention does.
func (p *Peer) DeleteBefore(t testing.TB, topic string, partition int32, offset int64) {
	t.Helper()
	var starts kadm.Offsets
	starts.AddOffset(topic, partition, offset, -1)
	answers, err := kadm.NewClient(p.client).DeleteRecords(patiently(t), starts)
	expect.NoError(t, err)
	expect.NoError(t, answers.Error())
}
