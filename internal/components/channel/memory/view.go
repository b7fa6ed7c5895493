package memory

import (
	"cmp"
	"io"
	"math"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// place is where an event is in the order of the puts. It stays the same however spans are cut and copied.
type place struct {
	sequence uint64
	index    int
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.sequence, other.sequence), cmp.Compare(p.index, other.index))
}

func (p place) plus(events int) place { return place{p.sequence, p.index + events} }

func (s *span) place() place { return place{s.entry.sequence, s.entry.offset + s.start} }

// endsBy reports whether all of the span comes before p.
func (s *span) endsBy(p place) bool { return s.place().plus(s.size.Events).compare(p) <= 0 }

// view keeps only its place between calls, so the channel need not know of it.
type view struct {
	channel *Channel
	next    place
	// end is the sequence of the first put that is not in the view.
	end uint64

	// page has copies of the events at places.
	page   *flume.Batch
	places []place
}

// View implements queue.Channel.
func (c *Channel) View() queue.View {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &view{channel: c, end: c.puts}
}

func (*view) Files() []queue.File { return nil }

func (v *view) Close() {
	if v.page != nil {
		v.page.Release()
	}
	v.page, v.places = nil, v.places[:0]
}

func (v *view) Next() (queue.Page, error) {
	v.Close()
	c := v.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isClosed {
		return queue.Page{}, queue.ErrClosed
	}
	var events []flume.Event
	room := queue.PageSize
	for _, s := range v.ahead() {
		at, rest := s.place(), s.events()
		if at.compare(v.next) < 0 {
			at, rest = v.next, rest[v.next.index-at.index:]
		}
		for i := 0; i < len(rest) && room.Events > 0 && room.Bytes > 0; i++ {
			events, v.places = append(events, rest[i]), append(v.places, at.plus(i))
			room = room.Minus(queue.SizeOf(rest[i : i+1]))
		}
	}
	if len(events) == 0 {
		return queue.Page{}, io.EOF
	}
	v.page, v.next = queue.CopyOf(events), v.places[len(events)-1].plus(1)
	return queue.Page{Events: v.page.Events}, nil
}

// ahead returns, in order, spans that have at least the next page. The caller holds the channel's mu.
func (v *view) ahead() (found []*span) {
	add := func(list spans) {
		for s, events := list.first, 0; s != nil && s.entry.sequence < v.end && events <= queue.PageSize.Events; s = s.next {
			if s.endsBy(v.next) {
				continue
			}
			found = append(found, s)
			if s.place().compare(v.next) >= 0 {
				events += s.size.Events
			}
		}
	}
	add(v.channel.queue)
	for l := range v.channel.leased {
		add(l.spans)
	}
	slices.SortFunc(found, func(a, b *span) int { return a.place().compare(b.place()) })
	return found
}

func (v *view) Take(picked queue.Mask) queue.Lease {
	var wanted []place
	for i, p := range v.places {
		if picked[i] {
			wanted = append(wanted, p)
		}
	}
	if l := v.channel.extract(wanted); l.size.Events > 0 {
		return v.channel.room.Lend(l)
	}
	return nil
}

// extract leases those of the wanted events that are queued.
func (c *Channel) extract(wanted []place) *lease {
	c.mu.Lock()
	defer c.mu.Unlock()
	front := func(events int) *span { return c.queue.cut(queue.Size{Events: events, Bytes: math.MaxInt}, true) }
	l := &lease{channel: c}
	var passed spans
	for len(wanted) > 0 && c.queue.first != nil {
		switch first := c.queue.first.place(); {
		case wanted[0].compare(first) < 0:
			wanted = wanted[1:]
		case c.queue.first.endsBy(wanted[0]):
			passed.push(c.queue.pop())
		case wanted[0] != first:
			passed.push(front(wanted[0].index - first.index))
		default:
			n := 1
			for n < len(wanted) && wanted[n] == first.plus(n) {
				n++
			}
			l.add(front(n))
		}
	}
	c.queue.merge(passed)
	c.leased.Set(l, l.spans.oldest())
	return l
}
