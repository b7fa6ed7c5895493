package rolling

import (
	"errors"
	"slices"

	"flume-agent/flume"
)

// bucketKey is what Names.BucketOf gave, and the type of record if the serializer tells types apart.
type bucketKey struct{ name, recordType string }

// bucket is one series of files. Between writes only those with an open file are kept.
type bucket struct {
	key      bucketKey
	nextName func() Name
	file     *file

	// The rest lasts for one Write.
	count int
	// events is the bucket's share of the batch, and places their indexes in it.
	events []flume.Event
	places []int32
	// ids identifies the events, if they come from a file channel.
	ids flume.Ranges
	// settled counts the events, from the first, that are written or have a verdict.
	settled int
	// surplus says that the file must be closed at once, to keep within the limits on open files.
	surplus bool
	failed  flume.EventErrors
}

// sorter deals a batch out to buckets. Its slices are reused.
type sorter struct {
	names Names
	// types is nil if all records are of one type.
	recordType func(*flume.Event) string
	buckets    map[bucketKey]*bucket

	// touched is the buckets of the batch, and targets the bucket of each event.
	touched, targets []*bucket
	events           []flume.Event
	places           []int32
}

func newSorter(config Config) *sorter {
	return &sorter{names: config.Names, recordType: config.Format.Serializer.RecordType, buckets: map[bucketKey]*bucket{}}
}

// sort fills s.touched, and returns the events that can have no bucket. collectVerdicts must follow, even after an error.
func (s *sorter) sort(events []flume.Event, ids flume.Ranges) (rejected flume.EventErrors, err error) {
	if s.names.BucketOf == nil && s.recordType == nil && len(events) > 0 {
		if only, err := s.touch(bucketKey{}); err == nil {
			only.count, only.events, only.ids = len(events), events, ids
			return nil, nil
		}
	}
	s.targets = slices.Grow(s.targets[:0], len(events))[:len(events)]
	var b *bucket
	for i := range events {
		key, err := s.keyOf(&events[i])
		if err != nil && !errors.As(err, new(Rejection)) {
			return nil, err
		}
		if err == nil && (b == nil || b.key != key) {
			b, err = s.touch(key)
		}
		if err != nil {
			rejected = append(rejected, flume.EventError{Index: i, Err: err, Rejected: true})
			continue
		}
		b.count++
		s.targets[i] = b
	}
	s.groupByBucket(events, ids)
	return rejected, nil
}

func (s *sorter) keyOf(e *flume.Event) (key bucketKey, err error) {
	if s.recordType != nil {
		key.recordType = s.recordType(e)
	}
	if s.names.BucketOf != nil {
		key.name, err = s.names.BucketOf(e.Headers)
	}
	return key, err
}

func (s *sorter) touch(key bucketKey) (*bucket, error) {
	b, ok := s.buckets[key]
	if !ok {
		nextName, err := s.names.Series(key.name)
		if err != nil {
			return nil, err
		}
		b = &bucket{key: key, nextName: nextName}
		s.buckets[key] = b
	}
	if b.count == 0 {
		s.touched = append(s.touched, b)
	}
	return b, nil
}

// groupByBucket is a counting sort, so memory follows the batch and not the number of buckets.
func (s *sorter) groupByBucket(events []flume.Event, ids flume.Ranges) {
	if len(s.touched) == 1 && s.touched[0].count == len(events) {
		s.touched[0].events, s.touched[0].ids = events, ids
		return
	}
	s.events, s.places = slices.Grow(s.events[:0], len(events)), slices.Grow(s.places[:0], len(events))
	for _, b := range s.touched {
		start := len(s.events)
		s.events, s.places = s.events[:start+b.count], s.places[:start+b.count]
		b.events, b.places = s.events[start:start], s.places[start:start]
	}
	for i, b := range s.targets {
		if b != nil {
			b.events, b.places = append(b.events, events[i]), append(b.places, int32(i))
		}
	}
	for i, id := range oneByOne(ids) {
		if b := s.targets[i]; b != nil {
			b.ids = b.ids.Add(id)
		}
	}
}

// collectVerdicts appends the buckets' verdicts to failed, and lets go of the batch.
func (s *sorter) collectVerdicts(failed flume.EventErrors) flume.EventErrors {
	for _, b := range s.touched {
		for _, verdict := range b.failed {
			if b.places != nil {
				verdict.Index = int(b.places[verdict.Index])
			}
			failed = append(failed, verdict)
		}
		*b = bucket{key: b.key, nextName: b.nextName, file: b.file}
		if b.file == nil {
			delete(s.buckets, b.key)
		}
	}
	clear(s.touched)
	clear(s.targets)
	clear(s.events)
	s.touched, s.targets, s.events = s.touched[:0], s.targets[:0], s.events[:0]
	return failed
}
