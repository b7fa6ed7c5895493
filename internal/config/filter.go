package config

import "context"

// Filter supplies the secrets that a config refers to as ${name['key']}.
type Filter interface {
	// Lookup returns the value for key. An error must not hold that value.
	Lookup(ctx context.Context, key string) (string, error)
}
