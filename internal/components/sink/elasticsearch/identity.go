package elasticsearch

import (
	"encoding/base64"
	"encoding/binary"

	"flume-agent/flume"
)

const needsFileChannel = "has no effect, since only a file channel gives events their identities"

// guarantee says how far ids of the sink's own go. An id is unique only within one index.
func (o options) guarantee() flume.Guarantee {
	switch {
	case !o.ExactlyOnce:
		return flume.Guarantee{Note: "has no exactlyOnce = true"}
	case o.UseLocalTime && o.Index.Timed():
		return flume.Guarantee{Note: "names its index by the clock, so a resend may go to another"}
	default:
		return flume.Guarantee{ExactlyOnce: true, Note: "unless the index rolls over before a resend", Destination: o.Endpoint.String() + " " + o.Index.String()}
	}
}

// identity is an event's series and number in its file channel. The zero value is none.
type identity struct {
	series, number uint64
	known          bool
}

// identify returns the identity of each of the n events being written.
func (s *sink) identify(n int) []identity {
	ids := s.identities[:0]
	if s.queue != nil {
		for _, r := range s.queue.Ranges() {
			for number := r.From; number < r.To; number++ {
				ids = append(ids, identity{r.Series, number, true})
			}
		}
	}
	if len(ids) != n {
		ids = append(ids[:0], make([]identity, n)...)
	}
	s.identities = ids
	return ids
}

// appendID appends a document id. The server stores one in URL-safe Base64 as the bytes that
// it stands for. Those share a prefix and rise, which is what Lucene looks up and packs best.
func (id identity) appendID(dst []byte) []byte {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], id.series)
	binary.BigEndian.PutUint64(raw[8:], id.number)
	return base64.RawURLEncoding.AppendEncode(dst, raw[:])
}
