package kafka

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"flume-agent/flume"
)

// claim tells the commits of one assignment from all others. It goes into their metadata,
// which a reset of the offsets or another member's commit replaces. Zero is none.
type claim uint64

func newClaim() claim { return claim(rand.Uint64() | 1) }

const claimLabel = "claim:"

// at begins the metadata of a commit. It names the offset, since a tool may move that and keep the metadata.
func (c claim) at(offset int64) string {
	if c == 0 {
		return ""
	}
	return fmt.Sprintf("%s%x@%d ", claimLabel, uint64(c), offset)
}

// groupOffset is what the group has stored for a partition. Its offset is -1 if that is nothing.
type groupOffset struct {
	offset   int64
	metadata string
}

func groupOffsetOf(stored kadm.OffsetResponses, id PartitionID) groupOffset {
	if o, ok := stored.Lookup(id.Topic, id.Number); ok && o.At >= 0 {
		return groupOffset{o.At, o.Metadata}
	}
	return groupOffset{offset: -1}
}

// topicMark returns the metadata without its claim.
func (g groupOffset) topicMark() string {
	if _, mark, ok := strings.Cut(g.metadata, " "); ok && strings.HasPrefix(g.metadata, claimLabel) {
		return mark
	}
	return g.metadata
}

// digest is never zero.
func (g groupOffset) digest() uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, g.offset, " ", g.metadata)
	return h.Sum64() | 1
}

// cursor is the value of a partition's flume.Cursor. docs/formats/kafka.md describes it.
type cursor struct {
	Version uint8
	TopicID kadm.TopicID
	Claim   claim
	// Found is the digest of the group's offset as the assignment found it, until a commit has replaced that.
	Found uint64
	// Committed is the group's offset at the time of the put, and First that of the put's first record.
	Committed, First int64
	Next             Position
}

const cursorVersion = 1

func (c cursor) encode() string {
	value, _ := binary.Append(nil, binary.BigEndian, c) // Its size is fixed.
	return string(value)
}

func parseCursor(value string) (c cursor, ok bool) {
	n, err := binary.Decode([]byte(value), binary.BigEndian, &c)
	return c, err == nil && n == len(value) && c.Version == cursorVersion
}

// extends reports whether the cursor lies ahead of the group's offset, and nobody else has set that since the put.
func (c cursor) extends(g groupOffset, topicID kadm.TopicID) bool {
	switch {
	case c.TopicID != topicID:
		return false
	case g.offset < 0 && topicID == noTopicID:
		return false // Nothing shows that it is the same topic.
	case c.Found == g.digest():
		return true
	default:
		return strings.HasPrefix(g.metadata, c.Claim.at(g.offset)) && c.Committed <= g.offset && g.offset <= c.Next.Offset
	}
}

// keyPrefix begins the keys of one group's cursors, which end with the partition.
type keyPrefix string

func newKeyPrefix(cluster, group string) keyPrefix { return keyPrefix(cluster + "/" + group + "/") }

func (k keyPrefix) key(id PartitionID) string { return string(k) + id.String() }

// partition returns the one that a cursor is for, unless that is another group's.
func (k keyPrefix) partition(c flume.Cursor) (PartitionID, bool) {
	name, ours := strings.CutPrefix(c.Key, string(k))
	topic, digits, _ := strings.Cut(name, ":")
	number, err := strconv.ParseInt(digits, 10, 32)
	return PartitionID{topic, int32(number)}, ours && err == nil
}

// parse returns the last of the group's cursors for each partition.
func (k keyPrefix) parse(cursors []flume.Cursor) map[PartitionID]cursor {
	parsed := map[PartitionID]cursor{}
	for _, stored := range cursors {
		id, ours := k.partition(stored)
		if c, ok := parseCursor(stored.Value); ok && ours {
			parsed[id] = c
		}
	}
	return parsed
}
