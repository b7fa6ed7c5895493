package dfs

import (
	"context"
	"io"

	"flume-agent/internal/store/object"
)

// Store returns the object store at a Location's root, for which object.Handles is true. It opens no socket.
func (m *Mounts) Store(root string) (object.Store, error) {
	bucket, err := m.bucket(root)
	if err != nil {
		return nil, err
	}
	return bucket, nil
}

func (m *Mounts) bucket(root string) (*object.Bucket, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known, ok := m.buckets[root]; ok {
		return known, nil
	}
	added, err := object.Open(root, object.Settings{Site: m.objectSite, System: m.settings.System, Log: m.settings.Log, Timeout: m.settings.Timeout})
	if err == nil {
		m.buckets[root] = added
	}
	return added, err
}

// objectSite reads the files each time, since they may have new credentials.
func (m *Mounts) objectSite() (map[string]string, error) {
	site, err := loadSite(m.settings.System)
	return site.values, err
}

func (m *Mounts) openObject(at Location) (io.ReadCloser, error) {
	bucket, err := m.bucket(at.Root)
	if err != nil {
		return nil, err
	}
	return bucket.Get(context.Background(), at.Base+at.Path)
}
