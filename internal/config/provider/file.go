package provider

import (
	"context"
	"os"
	"path/filepath"

	"flume-agent/internal/config"
)

// File is the path of a properties file.
type File string

// FromFiles returns a layer for each path.
func FromFiles(paths []string) (layers Layers) {
	for _, path := range paths {
		layers = append(layers, File(path))
	}
	return layers
}

// Files returns the absolute paths of the layers that are files.
func (l Layers) Files() (paths []string) {
	for _, layer := range l {
		if file, ok := layer.(File); ok {
			path, _ := filepath.Abs(string(file)) // Without a working directory the file could not be read either.
			paths = append(paths, path)
		}
	}
	return paths
}

// Fetch implements Provider.
func (f File) Fetch(context.Context) (config.Document, error) {
	file, err := os.Open(string(f))
	if err != nil {
		return config.Document{}, err
	}
	defer file.Close()
	return readDocument(string(f), file)
}
