package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"flume-agent/internal/routine"
)

const (
	commitInterval = 100 * time.Millisecond
	commitTimeout  = 10 * time.Second
	// endsInterval is how often topics and lag are brought up to date while events wait to become safe.
	endsInterval = 5 * time.Second
)

// keepCommitting commits until Close, and sleeps while there is nothing to wait for.
// If events are abandoned it stops the reading, so that the next consumer reads them again.
func (c *Consumer) keepCommitting(stop context.CancelCauseFunc) {
	for c.progress.Wait(c.life) {
		for busy, listed := true, time.Now(); busy && routine.Sleep(c.life, commitInterval); {
			c.commit(c.life)
			busy = false
			for _, p := range c.partitions() {
				s := p.state()
				if s.abandoned != nil {
					stop(fmt.Errorf("events from %s never became safe: %w", p.id, s.abandoned))
				}
				busy = busy || s.open || s.uncommitted()
			}
			if busy && time.Since(listed) >= endsInterval {
				c.followRemade()
				c.refreshEnds()
				listed = time.Now()
			}
		}
	}
}

// commit stores the safe positions that have moved. After a failure they are tried again with the next.
func (c *Consumer) commit(ctx context.Context) {
	c.committing.Lock()
	defer c.committing.Unlock()
	moved := map[*Partition]partitionState{}
	for _, p := range c.partitions() {
		if s := p.state(); s.uncommitted() {
			moved[p] = s
		}
	}
	if len(moved) == 0 {
		return
	}
	defer addMillis(c.commitTime, time.Now())
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	store := c.storeAsMember
	if c.subscription.Fixed != nil {
		store = c.storeFromOutside
	}
	switch err := store(ctx, moved); {
	case err == nil:
		for p, s := range moved {
			p.update(func() { p.committed, p.found = s.safe.Offset, 0 })
		}
		c.forgetCommitted(moved)
	case !errors.Is(err, context.Canceled) && !errors.Is(err, kerr.RebalanceInProgress):
		c.commitFailures.Add(1)
		c.metrics.Note(err)
		c.log.Warn("cannot commit offsets; until that works, a restart or rebalance repeats events", zap.Error(err))
	}
}

// metadata has the claim first: older releases would take a topic's mark with more after it for another topic's.
func (c *Consumer) metadata(s partitionState) string {
	return s.claim.at(s.safe.Offset) + c.topicMark(s.topicID)
}

func (c *Consumer) storeAsMember(ctx context.Context, moved map[*Partition]partitionState) (failure error) {
	byTopic, marks := map[string]map[int32]Position{}, map[PartitionID]string{}
	for p, s := range moved {
		put(byTopic, p.id, s.safe)
		marks[p.id] = c.metadata(s)
	}
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, t := range request.Topics {
			for i, p := range t.Partitions {
				t.Partitions[i].Metadata = new(marks[PartitionID{t.Topic, p.Partition}])
			}
		}
		return nil
	})
	c.client.CommitOffsetsSync(ctx, byTopic, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		failure = err
		if err != nil {
			return
		}
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					failure = err
				}
			}
		}
	})
	return failure
}

func (c *Consumer) storeFromOutside(ctx context.Context, moved map[*Partition]partitionState) error {
	var stored kadm.Offsets
	for p, s := range moved {
		stored.Add(kadm.Offset{Topic: p.id.Topic, Partition: p.id.Number, At: s.safe.Offset, LeaderEpoch: s.safe.Epoch, Metadata: c.metadata(s)})
	}
	err := kadm.NewClient(c.client.Client).CommitAllOffsets(ctx, c.subscription.Group.ID, stored)
	if isAny(err, kerr.UnknownMemberID, kerr.IllegalGeneration) {
		return fmt.Errorf("the group %s has members; give kafka.partitions a group of its own: %w", c.subscription.Group.ID, err)
	}
	return err
}
