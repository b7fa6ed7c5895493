package provider

import (
	"fmt"
	"os"
	"path/filepath"

	"flume-agent/internal/config"
	"flume-agent/internal/store/statefile"
)

// Backup keeps the last configuration that ran, for a start when its server is down.
type Backup struct{ Folder, Agent string }

// path is Flume's name for the first layer. Each further layer has a file of its own.
func (b Backup) path(layer int) string {
	if layer == 0 {
		return filepath.Join(b.Folder, "."+b.Agent+".properties")
	}
	return filepath.Join(b.Folder, fmt.Sprintf(".%s.%d.properties", b.Agent, layer+1))
}

// Save replaces the backup.
func (b Backup) Save(documents []config.Document) error {
	if err := os.MkdirAll(b.Folder, 0o700); err != nil {
		return err
	}
	for i, document := range documents {
		if err := statefile.Write(b.path(i), document.Text); err != nil {
			return err
		}
	}
	return nil
}

// Of returns the saved copies of layers.
func (b Backup) Of(layers Layers) Layers {
	copies := make(Layers, len(layers))
	for i := range copies {
		copies[i] = File(b.path(i))
	}
	return copies
}
