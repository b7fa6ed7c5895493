package object

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"flume-agent/internal/routine"
)

const (
	// usualPart is above S3's minimum of 5 MiB.
	usualPart = 8 << 20
	// partsInMemory is how many of that size the uploads of a bucket may hold together.
	partsInMemory = 5
	mostParts     = 10_000
	// abortGrace is how long an upload that was cancelled may take to discard its parts.
	abortGrace = time.Second
)

// budget is the memory for the parts of a bucket's uploads. A part that is larger than all of it takes all of it.
type budget struct {
	part, total int64
	free        *semaphore.Weighted
}

func newBudget(part int64) budget {
	return budget{part, partsInMemory * part, semaphore.NewWeighted(partsInMemory * part)}
}

func (b budget) reserve(ctx context.Context, size int64) error {
	return b.free.Acquire(ctx, min(size, b.total))
}
func (b budget) release(size int64) { b.free.Release(min(size, b.total)) }

// upload cuts what is written to it into parts, and sends each while the next one fills. An object of one part
// goes in a single request.
//
// A part reserves all the memory that it may need before it takes a byte. So an upload never waits for memory
// while it holds some that only it could release, and uploads cannot deadlock.
type upload struct {
	service service
	memory  budget
	key     string
	// partSize is that of every part but the last. firstRoom is less for an object that should be smaller.
	partSize, firstRoom int64

	// ctx ends with the first failure, which is its cause.
	ctx  context.Context
	fail context.CancelCauseFunc

	filling *part
	// room is what is reserved for filling.
	room    int64
	session session
	sending routine.Group
	mu      sync.Mutex
	// receipts has an entry for each part that has been started.
	receipts []string
}

func put(ctx context.Context, to service, memory budget, key string, size int64, write func(io.Writer) error) error {
	largest := max(size, 0) + max(size, 0)/10 + blockSize
	u := &upload{service: to, memory: memory, key: key, partSize: max(memory.part, largest/mostParts+1), filling: &part{}}
	u.firstRoom = min(u.partSize, largest)
	u.ctx, u.fail = context.WithCancelCause(ctx)
	u.sending.OnPanic = u.fail
	err := routine.Guard(func() error {
		if err := write(u); err != nil {
			return err
		}
		return u.finish()
	})
	u.fail(err)
	u.sending.Wait()
	u.filling.free()
	u.memory.release(u.room)
	if err != nil && u.session != nil {
		u.abort(ctx)
	}
	return err
}

func (u *upload) Write(data []byte) (n int, err error) {
	for n < len(data) && u.ctx.Err() == nil {
		if u.filling.size == u.room {
			if err := u.makeRoom(); err != nil {
				u.fail(err)
				break
			}
		}
		more := int(min(int64(len(data)-n), u.room-u.filling.size))
		u.filling.append(data[n : n+more])
		n += more
	}
	return n, context.Cause(u.ctx)
}

func (u *upload) makeRoom() error {
	want := u.partSize
	switch u.room {
	case 0:
		want = u.firstRoom
	case u.partSize:
		if err := u.send(); err != nil {
			return err
		}
	default:
		// The estimate was too low. What the part holds goes uncounted until there is room for all of it.
		u.memory.release(u.room)
		u.room = 0
	}
	if err := u.memory.reserve(u.ctx, want); err != nil {
		return err
	}
	u.room = want
	return nil
}

// send hands the part that was filling, and its memory, to a goroutine.
func (u *upload) send() error {
	if u.session == nil {
		session, err := u.service.begin(u.ctx, u.key)
		if err != nil {
			return err
		}
		u.session = session
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	index, full, room := len(u.receipts), u.filling, u.room
	if index == mostParts {
		return fmt.Errorf("the object is over %d parts of %d bytes", mostParts, u.partSize)
	}
	u.receipts, u.filling, u.room = append(u.receipts, ""), &part{}, 0
	u.sending.Go(func() {
		defer u.memory.release(room)
		defer full.free()
		receipt, err := u.session.send(u.ctx, index+1, full)
		if err != nil {
			u.fail(err)
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		u.receipts[index] = receipt
	})
	return nil
}

func (u *upload) finish() error {
	// A writer may have ignored an error.
	if err := context.Cause(u.ctx); err != nil {
		return err
	}
	if u.session == nil {
		return u.service.put(u.ctx, u.key, u.filling)
	}
	if err := u.send(); err != nil {
		return err
	}
	u.sending.Wait()
	if err := context.Cause(u.ctx); err != nil {
		return err
	}
	return u.session.complete(u.ctx, u.receipts)
}

// abort outlives ctx for a moment. If it fails, Recover does its work.
func (u *upload) abort(ctx context.Context) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() {
		routine.Sleep(late, abortGrace)
		cancel()
	})
	defer stop()
	_ = u.session.abort(late)
}
