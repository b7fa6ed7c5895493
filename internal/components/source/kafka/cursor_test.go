package kafka_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/internal/testing/expect"
)

// durable runs sources, one after another, into what stands for one file channel.
type durable struct {
	*kafkatest.Fake
	t       *testing.T
	keys    string
	cursors *flumetest.Cursors
}

func eachDurable(t *testing.T, more string, test func(*testing.T, *durable)) {
	t.Parallel()
	for name, keys := range map[string]string{"group": "kafka.topics = logs", "fixed": "kafka.partitions = logs:0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, &durable{kafkatest.NewFake(t, kfake.SeedTopics(1, "logs")), t, more + keys, &flumetest.Cursors{Keep: true}})
		})
	}
}

func (d *durable) start() *running {
	return startInto(d.t, d.Fake, d.keys, &flumetest.Output{Cursors: d.cursors}, nil)
}

func (d *durable) send(values ...string) { d.Send(d.t, "logs", 0, values...) }

func (d *durable) awaitCommit(offset int) { d.AwaitCommit(d.t, "flume", "logs", 0, offset) }

func (d *durable) setOffset(offset int64, metadata string) {
	d.SetOffset(d.t, "flume", kadm.Offset{Topic: "logs", At: offset, Metadata: metadata})
}

func (d *durable) metadata() string {
	offsets, err := d.Admin.FetchOffsets(d.t.Context(), "flume")
	expect.NoError(d.t, err)
	return offsets["logs"][0].Metadata
}

// stopCommits makes the end of a source a kill, as far as the group can tell.
func (d *durable) stopCommits() *kfake.FaultHandle {
	return d.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.GroupAuthorizationFailed, Count: -1})
}

// killAhead leaves the group's offset at 2 and the cursor at 5, with 7 records in the partition.
func (d *durable) killAhead() {
	d.send("0", "1")
	r := d.start()
	d.awaitCommit(2)
	expect.Eventually(d.t, "the cursor to be forgotten", func() bool { return len(d.cursors.Stored()) == 0 })
	defer d.stopCommits().Remove()
	d.send("2", "3", "4")
	r.expect(d.t, "0", "1", "2", "3", "4")
	r.shut()
	d.send("5", "6")
}

func TestAKillRepeatsNothing(t *testing.T) {
	eachDurable(t, fromStart, func(t *testing.T, d *durable) {
		d.killAhead()
		d.start().expect(t, "5", "6")
		d.awaitCommit(7)
		expect.Eventually(t, "the cursor to be forgotten", func() bool { return len(d.cursors.Stored()) == 0 })
	})
}

func TestKillsBeforeAnyCommitNeitherSkipNorRepeat(t *testing.T) {
	eachDurable(t, "", func(t *testing.T, d *durable) {
		d.send("history")
		d.stopCommits()
		r := d.start()
		r.awaitLog(t, "reading a partition")
		d.send("first")
		r.expect(t, "first")
		for _, value := range []string{"second", "", "third"} {
			r.shut()
			if value == "" {
				r = d.start()
				r.awaitLog(t, "cannot commit")
				continue
			}
			d.send(value)
			r = d.start()
			r.expect(t, value)
		}
	})
}

func TestKillsBeforeTheNextCommitRepeatNothing(t *testing.T) {
	eachDurable(t, fromStart, func(t *testing.T, d *durable) {
		d.killAhead()
		d.stopCommits()
		r := d.start()
		r.expect(t, "5", "6")
		r.shut()
		d.send("7")
		d.start().expect(t, "7")
	})
}

func TestAResetWinsOverTheCursor(t *testing.T) {
	t.Parallel()
	for name, offset := range map[string]int64{"earlier": 1, "the same": 2, "between": 3, "later": 6} {
		for tool, keepsMetadata := range map[string]bool{"": false, ", with the metadata": true} {
			if keepsMetadata && offset == 2 {
				continue // That changes nothing.
			}
			t.Run(name+tool, func(t *testing.T) {
				eachDurable(t, fromStart, func(t *testing.T, d *durable) {
					d.killAhead()
					d.setOffset(offset, map[bool]string{true: d.metadata()}[keepsMetadata])
					d.start().expect(t, strings.Split("0123456"[offset:], "")...)
				})
			})
		}
	}
}

func TestARestoredOffsetWinsOverTheCursor(t *testing.T) {
	eachDurable(t, fromStart, func(t *testing.T, d *durable) {
		d.send("0")
		r := d.start()
		d.awaitCommit(1)
		saved := d.metadata()
		d.send("1")
		d.awaitCommit(2)
		expect.Eventually(t, "the cursor to be forgotten", func() bool { return len(d.cursors.Stored()) == 0 })
		fault := d.stopCommits()
		d.send("2")
		r.Await(t, 3)
		r.shut()
		fault.Remove()
		d.setOffset(1, saved)
		d.start().expect(t, "1", "2")
	})
}

// unforgetting brings back every cursor, as a crash may.
type unforgetting struct{ *flumetest.Cursors }

func (unforgetting) Forget(func(flume.Cursor) bool) {}

func TestResetsToWhereTheSourceBeganWin(t *testing.T) {
	t.Parallel()
	for name, reset := range map[string]func(*durable){
		"an offset": func(d *durable) { d.setOffset(0, "") },
		"no group":  func(d *durable) { _, _ = d.Admin.DeleteGroups(d.t.Context(), "flume") }, // At first there is none.
	} {
		t.Run(name, func(t *testing.T) {
			eachDurable(t, fromStart, func(t *testing.T, d *durable) {
				d.send("0", "1")
				for range 2 {
					reset(d)
					r := startWith(t, d.Fake, d.keys, &flumetest.Output{Cursors: d.cursors}, func(env *flume.Env) { env.Cursors = unforgetting{d.cursors} })
					r.expect(t, "0", "1")
					r.shut()
				}
			})
		})
	}
}

func TestAnotherMembersCommitWinsOverTheCursor(t *testing.T) {
	eachDurable(t, fromStart, func(t *testing.T, d *durable) {
		d.killAhead()
		out := held()
		out.Cursors = &flumetest.Cursors{Keep: true}
		other := startInto(t, d.Fake, d.keys, out, nil)
		other.Await(t, 5)
		other.shut()
		d.start().expect(t, "2", "3", "4", "5", "6")
	})
}

func TestATopicMadeAgainWinsOverTheCursor(t *testing.T) {
	eachDurable(t, fromStart, func(t *testing.T, d *durable) {
		d.stopCommits()
		d.send("old")
		r := d.start()
		r.Await(t, 1)
		r.shut()
		d.DeleteTopic(t, "logs")
		d.CreateTopic(t, "logs", 1)
		d.send("a", "b")
		d.start().expect(t, "a", "b")
	})
}

func TestAnotherGroupHasNoUseForTheCursor(t *testing.T) {
	eachDurable(t, fromStart, func(t *testing.T, d *durable) {
		d.stopCommits()
		d.send("a")
		r := d.start()
		r.Await(t, 1)
		r.shut()
		d.keys += "\nkafka.consumer.group.id = other"
		d.start().expect(t, "a")
		expect.Equal(t, []int{len(d.cursors.Stored())}, 1)
	})
}

func TestAKillAfterAReloadRepeatsNothing(t *testing.T) {
	eachDurable(t, fromStart, func(t *testing.T, d *durable) {
		// The put of "b" is on disk, but is not yet known to be safe when the successor commits.
		d.send("a")
		out := held()
		out.Cursors = d.cursors
		first := startInto(t, d.Fake, d.keys, out, nil)
		first.Await(t, 1)
		out.Hold.Store(false)
		d.send("b")
		first.Await(t, 2)
		first.shut()
		commits := d.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Observe: true, Count: -1})
		second := startInto(t, d.Fake, d.keys, &flumetest.Output{Cursors: d.cursors}, first.source)
		expect.NoError(t, commits.Wait(t.Context(), 1))
		second.shut()
		d.send("c")
		d.start().expect(t, "c")
	})
}

// tear makes the stored cursors those of unfinished puts.
func (d *durable) tear() { d.cursors = &flumetest.Cursors{Keep: true, Torn: d.cursors.Stored()} }

func TestUnfinishedPutsAreVoidedOnlyIfTheyAreReadAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*durable)
		voided bool
	}{
		"nothing":       {func(*durable) {}, true},
		"reset earlier": {func(d *durable) { d.setOffset(0, "") }, true},
		"reset later":   {func(d *durable) { d.setOffset(3, "") }, false},
		"retention":     {func(d *durable) { d.DeleteBefore(d.t, "logs", 0, 3) }, false},
		"another group": {func(d *durable) { d.keys += "\nkafka.consumer.group.id = other" }, false},
		"another topic": {func(d *durable) { d.keys = strings.ReplaceAll(d.keys, "logs", "other") }, false},
		"no brokers":    {func(d *durable) { d.Cluster.Close() }, false},
		"made again": {func(d *durable) {
			d.DeleteTopic(d.t, "logs")
			d.CreateTopic(d.t, "logs", 1)
			d.send(strings.Split("abcdefg", "")...)
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			eachDurable(t, fromStart, func(t *testing.T, d *durable) {
				d.killAhead()
				d.tear()
				c.change(d)
				r := d.start()
				expect.Equal(t, []bool{d.cursors.Voided}, c.voided)
				if name == "nothing" {
					r.expect(t, "2", "3", "4", "5", "6")
				}
			})
		})
	}
}

func TestLatestDoesNotSkipAnUnfinishedFirstPut(t *testing.T) {
	eachDurable(t, "", func(t *testing.T, d *durable) {
		d.send("history")
		d.stopCommits()
		r := d.start()
		r.awaitLog(t, "reading a partition")
		d.send("first")
		r.Await(t, 1)
		r.shut()
		d.tear()
		d.start().expect(t, "first")
		expect.Equal(t, []bool{d.cursors.Voided}, false)
	})
}
