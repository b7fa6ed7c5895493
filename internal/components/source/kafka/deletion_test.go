package kafka_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/internal/testing/expect"
)

// eachSubscription runs a test for each way to read the topics "logs" and "other", which have one partition.
func eachSubscription(t *testing.T, test func(t *testing.T, c *kafkatest.Fake, keys string)) {
	t.Parallel()
	for name, keys := range map[string]string{
		"group":       "kafka.topics = logs,other",
		"one topic":   "kafka.topics = logs",
		"cooperative": "kafka.topics = logs,other\nkafka.consumer.partition.assignment.strategy = org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
		"regex":       "kafka.topics.regex = logs|other",
		"fixed":       "kafka.partitions = logs:0 other:0",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, kafkatest.NewFake(t, kfake.SeedTopics(1, "logs", "other")), keys)
		})
	}
}

func (r *running) awaitLog(t *testing.T, snippet string) {
	t.Helper()
	expect.Eventually(t, snippet, func() bool { return r.Logs.FilterMessageSnippet(snippet).Len() > 0 })
}

func TestATopicThatIsMadeAgainIsReadFromItsStart(t *testing.T) {
	eachSubscription(t, func(t *testing.T, c *kafkatest.Fake, keys string) {
		r := start(t, c, keys)
		c.AwaitCommit(t, "flume", "logs", 0, 0)
		c.Send(t, "logs", 0, "old", "old")
		c.AwaitCommit(t, "flume", "logs", 0, 2)

		c.DeleteTopic(t, "logs")
		// Within a fetch session the brokers do not say that the ID is unknown until the topic is back.
		c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.FetchSessionIDNotFound, TopLevel: true})
		r.awaitLog(t, "topic has been deleted")
		c.CreateTopic(t, "logs", 1)
		c.Send(t, "logs", 0, "after a while")
		c.AwaitCommit(t, "flume", "logs", 0, 1)

		c.DeleteTopic(t, "logs")
		c.CreateTopic(t, "logs", 1)
		c.Send(t, "logs", 0, "at", "once")
		r.expect(t, "old", "old", "after a while", "at", "once")
		c.AwaitCommit(t, "flume", "logs", 0, 2)
		expect.Equal(t, []float64{r.Metrics.Value("EventLossCount")}, 0)
	})
}

func TestAnOffsetOfTheOldTopicSkipsNothingInTheNew(t *testing.T) {
	eachSubscription(t, func(t *testing.T, c *kafkatest.Fake, keys string) {
		c.Send(t, "logs", 0, "old", "old")
		r := startInto(t, c, fromStart+keys, held(), nil)
		r.Await(t, 2)
		// The source does not notice, as when a full channel stops its fetches.
		stall := c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.UnknownServerError, Count: -1})
		r.awaitLog(t, "cannot read")
		c.DeleteTopic(t, "logs")
		c.CreateTopic(t, "logs", 1)
		c.Send(t, "logs", 0, "a", "b", "c")
		r.Commit()
		expect.Eventually(t, "a commit", func() bool {
			return c.Committed(t, "flume", "logs", 0) == 2 || r.Metrics.Value("KafkaCommitFailCount") > 0
		})
		stall.Remove()
		r.expect(t, "old", "old", "a", "b", "c")
	})
}

// jam has a source read two records into a channel that commits nothing.
func jam(t *testing.T, c *kafkatest.Fake, keys string) *running {
	r := startInto(t, c, keys, held(), nil)
	c.AwaitCommit(t, "flume", "logs", 0, 0)
	c.Send(t, "logs", 0, "old", "old")
	r.Await(t, 2)
	expect.Equal(t, []int{r.Logs.FilterMessageSnippet("kicked from the group").Len()}, 0)
	return r
}

// remakeUnseen replaces the topic, and keeps the fetches from showing that until resume is called.
func remakeUnseen(t *testing.T, c *kafkatest.Fake, r *running) (resume func()) {
	stall := c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.UnknownServerError, Count: -1})
	r.awaitLog(t, "cannot read")
	c.DeleteTopic(t, "logs")
	c.CreateTopic(t, "logs", 1)
	c.Send(t, "logs", 0, "a", "b", "c")
	return func() { stall.Remove() }
}

func TestAReloadSkipsNothingInATopicThatWasMadeAgain(t *testing.T) {
	eachSubscription(t, func(t *testing.T, c *kafkatest.Fake, keys string) {
		first := jam(t, c, keys)
		resume := remakeUnseen(t, c, first)
		first.shut()
		resume()
		startInto(t, c, keys, &flumetest.Output{}, first.source).expect(t, "a", "b", "c")
	})
}

func TestARestartSkipsNothingInATopicThatWasMadeAgainDuringAnOutage(t *testing.T) {
	eachSubscription(t, func(t *testing.T, c *kafkatest.Fake, keys string) {
		first := jam(t, c, keys)
		resume := remakeUnseen(t, c, first)
		first.awaitLog(t, "topic has been deleted")
		c.AwaitCommit(t, "flume", "logs", 0, 0)
		first.shut()
		resume()
		start(t, c, keys).expect(t, "a", "b", "c")
	})
}

func TestAStartTellsALateCommitFromAMirroredOne(t *testing.T) {
	t.Parallel()
	for cluster, want := range map[string][]string{"here": {"a", "b", "c"}, "mirror": {"c"}} {
		t.Run(cluster, func(t *testing.T) {
			const keys = "kafka.topics = logs"
			old := kafkatest.NewFake(t, kfake.ClusterID("here"), kfake.SeedTopics(1, "logs"))
			old.Send(t, "logs", 0, "old", "old")
			start(t, old, fromStart+keys)
			old.AwaitCommit(t, "flume", "logs", 0, 2)
			stored, err := old.Admin.FetchOffsets(t.Context(), "flume")
			expect.NoError(t, err)
			offset, _ := stored.Lookup("logs", 0)

			c := kafkatest.NewFake(t, kfake.ClusterID(cluster), kfake.SeedTopics(1, "logs"))
			c.Send(t, "logs", 0, "a", "b", "c")
			var late kadm.Offsets
			late.Add(kadm.Offset{Topic: "logs", At: offset.At, LeaderEpoch: -1, Metadata: offset.Metadata})
			expect.NoError(t, c.Admin.CommitAllOffsets(t.Context(), "flume", late))
			start(t, c, keys).expect(t, want...)
		})
	}
}

func TestBrokersThatForgetATopicForAWhileCostNothing(t *testing.T) {
	eachSubscription(t, func(t *testing.T, c *kafkatest.Fake, keys string) {
		c.Send(t, "logs", 0, "before")
		r := start(t, c, fromStart+keys)
		r.Await(t, 1)
		fault := c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.UnknownTopicID, Count: -1})
		r.awaitLog(t, "cannot read")
		fault.Remove()
		c.Send(t, "logs", 0, "after")
		r.expect(t, "before", "after")
		expect.Equal(t, []float64{r.Metrics.Value("EventLossCount")}, 0)
	})
}

func TestAGroupSharesATopicThatIsMadeAgain(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	first, second := start(t, c, "kafka.topics = logs"), start(t, c, "kafka.topics = logs")
	c.AwaitMembers(t, "flume", 2)
	c.AwaitCommit(t, "flume", "logs", 0, 0)
	c.DeleteTopic(t, "logs")
	c.CreateTopic(t, "logs", 2)
	c.Send(t, "logs", 0, "a")
	c.Send(t, "logs", 1, "b")
	expect.Eventually(t, "both records", func() bool { return len(first.Events())+len(second.Events()) >= 2 })
	c.AwaitCommit(t, "flume", "logs", 0, 1)
	c.AwaitCommit(t, "flume", "logs", 1, 1)
}

func TestUnreadRecordsOfADeletedTopicAreCounted(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	c.Send(t, "logs", 0, "read")
	c.Send(t, "logs", 0, "unread", "unread")
	stall := c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition, Count: -1, When: func(r kmsg.Request) bool {
		topics := r.(*kmsg.FetchRequest).Topics
		return len(topics) == 0 || topics[0].Partitions[0].FetchOffset > 0
	}})
	r := start(t, c, fromStart+"kafka.topics = logs\nkafka.consumer.max.partition.fetch.bytes = 1")
	r.expect(t, "read")
	c.DeleteTopic(t, "logs")
	c.CreateTopic(t, "logs", 1)
	stall.Remove()
	r.awaitMetric(t, "EventLostCount", 2)
}

func TestAnOffsetThatRetentionPassedIsCountedOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keys         string
		start, going int64
		want         []string
	}{
		"earliest":     {fromStart + "kafka.topics = logs", 3, 3, []string{"kept", "next"}},
		"nothing left": {fromStart + "kafka.topics = logs", 4, 4, []string{"next"}},
		"latest":       {"kafka.topics = logs", 3, 4, []string{"next"}},
		"fixed":        {"kafka.partitions = logs:0", 3, 4, []string{"next"}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
			cluster.Send(t, "logs", 0, "read")
			first := start(t, cluster, c.keys)
			cluster.AwaitCommit(t, "flume", "logs", 0, 1)
			first.shut()
			cluster.Send(t, "logs", 0, "deleted", "deleted", "kept")
			cluster.DeleteBefore(t, "logs", 0, c.start)

			second := start(t, cluster, c.keys)
			cluster.AwaitCommit(t, "flume", "logs", 0, 4)
			cluster.Send(t, "logs", 0, "next")
			second.expect(t, c.want...)
			expect.Equal(t, []float64{second.Metrics.Value("EventLostCount")}, float64(c.going-1))
		})
	}
}

func TestRetentionThatOvertakesTheSourceIsCounted(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	c.Send(t, "logs", 0, "read")
	r := start(t, c, fromStart+"kafka.topics = logs")
	r.Await(t, 1)
	stall := c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.UnknownServerError, Count: -1})
	r.awaitLog(t, "cannot read")
	c.Send(t, "logs", 0, "deleted")
	c.Send(t, "logs", 0, "kept")
	c.DeleteBefore(t, "logs", 0, 2)
	stall.Remove()
	r.expect(t, "read", "kept")
	expect.Equal(t, []float64{r.Metrics.Value("EventLostCount")}, 1)
}

func TestEmptyPollsAreCounted(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	r := start(t, c, fromStart+"kafka.topics = logs\nbatchDurationMillis = 1")
	expect.Eventually(t, "empty polls", func() bool { return r.Metrics.Value("KafkaEmptyCount") >= 2 })
	c.Send(t, "logs", 0, "a")
	r.expect(t, "a")
	expect.Equal(t, []float64{r.Metrics.Value("EventReadFail")}, 0)
}
