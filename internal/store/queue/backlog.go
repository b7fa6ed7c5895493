package queue

import "time"

// Backlog describes the events that a channel holds, leased ones included.
type Backlog struct {
	// Bytes is what they take where the channel keeps them, and ByteCapacity what they may take there, or 0 if nothing limits that.
	Bytes, ByteCapacity int64
	// Oldest is when the oldest of them was put.
	Oldest PutTime
}

// PutTime is when events were put, in Unix milliseconds. It is 0 if there are none.
type PutTime int64

// Now returns the time of a put that is made now.
func Now() PutTime { return PutTime(time.Now().UnixMilli()) }

// Earlier returns the earlier of two times, either of which may be 0.
func (t PutTime) Earlier(other PutTime) PutTime {
	if t == 0 || other != 0 && other < t {
		return other
	}
	return t
}

// Age returns how long ago t was. It is 0 for no time, and after the clock was set back.
func (t PutTime) Age() time.Duration {
	if t == 0 {
		return 0
	}
	return time.Duration(max(Now()-t, 0)) * time.Millisecond
}

// Leased has the oldest put of each lease that is open.
type Leased[Lease comparable] map[Lease]PutTime

// Set notes the oldest put of a lease. With 0, the lease has ended or is empty.
func (l Leased[Lease]) Set(lease Lease, oldest PutTime) {
	if oldest == 0 {
		delete(l, lease)
	} else {
		l[lease] = oldest
	}
}

// Oldest returns the oldest put of all.
func (l Leased[Lease]) Oldest() (oldest PutTime) {
	for _, at := range l {
		oldest = oldest.Earlier(at)
	}
	return oldest
}
