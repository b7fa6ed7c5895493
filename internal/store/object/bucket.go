package object

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"
	"time"

	"go.uber.org/zap"
)

// The caller retries for ever, so a request's own tries only spare it from sending a whole object again.
const tries, longestPause = 3, 2 * time.Second

// service is one cloud's requests for a bucket. Its errors are as Store describes them.
type service interface {
	put(ctx context.Context, key string, whole *part) error
	// begin starts an object that goes up in parts.
	begin(ctx context.Context, key string) (session, error)
	// discard drops the parts of every session for a key. It fails with errMayNot if that is not allowed.
	discard(ctx context.Context, key string) error
	// has is false for an object that it may not look at.
	has(ctx context.Context, key string) (bool, error)
	get(ctx context.Context, key string) (io.ReadCloser, error)
	// destination is equal for settings that store objects in the same place, and as well protected. It may hold a secret.
	destination() string
	closeIdle()
}

// session is an object that is going up in parts. They are numbered from 1, and may be sent at the same time.
type session interface {
	send(ctx context.Context, number int, p *part) (receipt string, err error)
	complete(ctx context.Context, receipts []string) error
	abort(ctx context.Context) error
}

// Bucket is the Store of every cloud.
type Bucket struct {
	at       address
	settings Settings
	memory   budget
	// warnOfParts is for parts that may not be discarded.
	warnOfParts sync.Once

	mu      sync.Mutex
	service service
	// refused says that the store has refused the credentials of service.
	refused bool
}

// Open returns the bucket at a root, or what is wrong with its settings. It opens no socket.
func Open(root string, settings Settings) (*Bucket, error) {
	at, err := parseRoot(root)
	if err != nil {
		return nil, err
	}
	if settings.Log == nil {
		settings.Log = zap.NewNop()
	}
	settings.Log = settings.Log.With(zap.String("store", root))
	service, err := newService(at, settings)
	if err != nil {
		return nil, err
	}
	return &Bucket{at: at, settings: settings, memory: newBudget(usualPart), service: service}, nil
}

// use calls f with the service. Once credentials have been refused it reads the settings again,
// and forgets the credentials that it had fetched, so that new ones need no restart.
func (b *Bucket) use(f func(service) error) error {
	b.mu.Lock()
	if b.refused {
		b.refused = false
		b.renew()
	}
	used := b.service
	b.mu.Unlock()

	err := f(used)
	if failed, ok := errors.AsType[*failure](err); ok && errors.Is(failed, fs.ErrPermission) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.refused = b.refused || b.service == used
	}
	return err
}

// renew takes only new credentials. A site file that is missing for a moment must not send the objects to Amazon, or in the clear.
func (b *Bucket) renew() {
	switch renewed, err := newService(b.at, b.settings); {
	case err != nil:
		b.settings.Log.Warn("the object store's settings have changed and cannot be used", zap.Error(err))
	case renewed.destination() != b.service.destination():
		b.settings.Log.Warn("the object store's settings have changed in more than the credentials, which takes a restart")
	default:
		b.service.closeIdle()
		b.service = renewed
	}
}

// CheckPath implements Store.
func (b *Bucket) CheckPath(path string) error { return checkKey(b.at.cloud, keyOf(path)) }

// Put implements Store.
func (b *Bucket) Put(ctx context.Context, path string, size int64, write func(io.Writer) error) error {
	return b.use(func(s service) error { return put(ctx, s, b.memory, keyOf(path), size, write) })
}

// Recover implements Store.
func (b *Bucket) Recover(ctx context.Context, path string) (stored bool, err error) {
	err = b.use(func(s service) error {
		switch err := s.discard(ctx, keyOf(path)); {
		case errors.Is(err, errMayNot):
			b.warnOfParts.Do(func() {
				b.settings.Log.Warn("cannot discard the parts that an interrupted upload may have left; "+
					"allow the agent to list and abort uploads, or have a lifecycle rule abort them", zap.Error(err))
			})
		case err != nil:
			return err
		}
		stored, err = s.has(ctx, keyOf(path))
		return err
	})
	return stored, err
}

// Get opens an object for reading. It fails with fs.ErrNotExist if there is none.
func (b *Bucket) Get(ctx context.Context, path string) (object io.ReadCloser, err error) {
	if err := b.CheckPath(path); err != nil {
		return nil, &failure{err.Error(), fs.ErrInvalid}
	}
	err = b.use(func(s service) error {
		object, err = s.get(ctx, keyOf(path))
		return err
	})
	return object, err
}

// CloseIdle closes the connections that are not in use. The bucket may be used again.
func (b *Bucket) CloseIdle() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.service.closeIdle()
}
