// Package provider fetches configuration from files, HTTP servers and ZooKeeper, and tells when it may have changed.
package provider

import (
	"context"
	"fmt"
	"io"

	"flume-agent/internal/config"
)

// Provider is one place that holds a properties document.
type Provider interface {
	Fetch(ctx context.Context) (config.Document, error)
}

// maxDocumentSize keeps a wrong path, such as that of a log, from filling the memory.
const maxDocumentSize = 16 << 20

func readDocument(name string, r io.Reader) (config.Document, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxDocumentSize+1))
	if len(text) > maxDocumentSize {
		err = fmt.Errorf("%s is over 16 MiB, the limit for a configuration", name)
	}
	return config.Document{Name: name, Text: text}, err
}

// Layers is providers of which a later one overrides an earlier one.
type Layers []Provider

// Fetch returns every layer's document.
func (layers Layers) Fetch(ctx context.Context) ([]config.Document, error) {
	documents := make([]config.Document, len(layers))
	for i, layer := range layers {
		var err error
		documents[i], err = layer.Fetch(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot read the configuration: %w", err)
		}
	}
	return documents, nil
}
