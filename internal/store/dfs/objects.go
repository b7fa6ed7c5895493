package dfs

import (
	"context"
	"fmt"
	"io"
	"io/fs"

	"flume-agent/internal/store/object"
)

// Store returns the object store at a Location's root, for which object.Handles is true. It opens no socket.
func (m *Mounts) Store(root string) (object.Store, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.buckets[root] == nil {
		added, err := m.newBucket(root)
		if err != nil {
			return nil, err
		}
		m.buckets[root] = added
	}
	return m.buckets[root], nil
}

func (m *Mounts) newBucket(root string) (*object.Bucket, error) {
	// The files are read each time, since they may have new credentials.
	site := func() (map[string]string, error) {
		site, err := loadSite(m.settings.System)
		return site.values, err
	}
	return object.Open(root, object.Settings{Site: site, System: m.settings.System, Log: m.settings.Log, Timeout: m.settings.Timeout})
}

// openObject keeps no bucket, and trusts no host, since an event may have named the location.
func (m *Mounts) openObject(at Location) (io.ReadCloser, error) {
	if !object.IsTrusted(at.Root) {
		return nil, fmt.Errorf("%w: %s is not one of Azure's own hosts", fs.ErrInvalid, at.Root)
	}
	bucket, err := m.newBucket(at.Root)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", fs.ErrInvalid, err)
	}
	defer bucket.CloseIdle() // The object's connection then closes with it.
	return bucket.Get(context.Background(), at.Base+at.Path)
}
