package file

import (
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/room"
	"flume-agent/internal/store/wal"
)

// View implements queue.Channel.
func (c *Channel) View() queue.View { return view{c.log.View(), c.capacity} }

type view struct {
	*wal.View
	capacity *room.Room
}

func (v view) Take(picked queue.Mask) queue.Lease {
	if taken := v.View.Take(picked); taken != nil {
		return v.capacity.Lend(lease{taken})
	}
	return nil
}
