package room

import "flume-agent/internal/store/queue"

// Lend frees the room of a lease's events until it ends. A rollback may then take the room past its capacity.
func (r *Room) Lend(lease queue.Lease) queue.Lease {
	r.Free(lease.Size())
	return lent{lease, r}
}

type lent struct {
	queue.Lease
	room *Room
}

func (l lent) Split(picked queue.Mask) queue.Lease { return lent{l.Lease.Split(picked), l.room} }

func (l lent) Commit() {
	l.room.Occupy(l.Size())
	l.Lease.Commit()
}

func (l lent) Rollback() {
	l.room.Occupy(l.Size())
	l.Lease.Rollback()
}
