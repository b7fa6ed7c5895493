package provider

import (
	"context"
	"os"

	"flume-agent/internal/config"
)

// File is the path of a properties file.
type File string

// Fetch implements Provider.
func (f File) Fetch(context.Context) (config.Document, error) {
	file, err := os.Open(string(f))
	if err != nil {
		return config.Document{}, err
	}
	defer file.Close()
	return readDocument(string(f), file)
}
