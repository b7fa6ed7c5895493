// Package catalog is the one table of every component type.
package catalog

import "flume-agent/internal/components"

// All returns every type.
func All() *components.Catalog { return &table }

var table = components.Catalog{}
