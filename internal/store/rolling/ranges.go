package rolling

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strconv"

	"flume-agent/flume"
)

// oneByOne yields each event's index and identity.
func oneByOne(ids flume.Ranges) iter.Seq2[int, flume.Range] {
	return func(yield func(int, flume.Range) bool) {
		i := 0
		for _, r := range ids {
			for n := r.From; n < r.To; n, i = n+1, i+1 {
				if !yield(i, flume.Range{Series: r.Series, From: n, To: n + 1}) {
					return
				}
			}
		}
	}
}

// without leaves out the events that have a verdict. The verdicts are in order.
func without(ids flume.Ranges, verdicts flume.EventErrors) (rest flume.Ranges) {
	if len(verdicts) == 0 {
		return ids
	}
	for i, id := range oneByOne(ids) {
		if len(verdicts) > 0 && verdicts[0].Index == i {
			verdicts = verdicts[1:]
		} else {
			rest = rest.Add(id)
		}
	}
	return rest
}

// merged sorts ids, and joins in place the ranges that touch or overlap.
func merged(ids flume.Ranges) flume.Ranges {
	slices.SortFunc(ids, func(a, b flume.Range) int {
		return cmp.Or(cmp.Compare(a.Series, b.Series), cmp.Compare(a.From, b.From))
	})
	joined := ids[:0]
	for _, r := range ids {
		if last := len(joined) - 1; last >= 0 && joined[last].Series == r.Series && joined[last].To >= r.From {
			joined[last].To = max(joined[last].To, r.To)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// eventList is ranges as the journal has them. A bucket may get every other event, so a range must be short to write:
// each list is a series, and then in turn how many numbers to skip and how many to take.
type eventList flume.Ranges

func (l eventList) count() (events int64) {
	for _, r := range l {
		events += int64(r.Len())
	}
	return events
}

func (l eventList) MarshalJSON() ([]byte, error) { return l.appendJSON(nil), nil }

func (l eventList) appendJSON(text []byte) []byte {
	if len(l) == 0 {
		return append(text, "[]"...)
	}
	number := func(before string, n uint64) { text = strconv.AppendUint(append(text, before...), n, 10) }
	previous := flume.Range{Series: l[0].Series}
	number("[[", previous.Series)
	for _, r := range l {
		if r.Series != previous.Series || r.From < previous.To {
			number("],[", r.Series)
			previous.To = 0
		}
		number(",", r.From-previous.To)
		number(",", r.To-r.From)
		previous = r
	}
	return append(text, "]]"...)
}

var errEventList = errors.New("not a list of events")

func (l *eventList) UnmarshalJSON(text []byte) error {
	var lists [][]uint64
	if err := json.Unmarshal(text, &lists); err != nil {
		return err
	}
	for _, list := range lists {
		if len(list)%2 == 0 {
			return errEventList
		}
		var at uint64
		for pair := range slices.Chunk(list[1:], 2) {
			r := flume.Range{Series: list[0], From: at + pair[0], To: at + pair[0] + pair[1]}
			if r.From < at || r.To <= r.From {
				return errEventList
			}
			*l, at = append(*l, r), r.To
		}
	}
	return nil
}
