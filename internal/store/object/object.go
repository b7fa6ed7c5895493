// Package object is the object stores that Hadoop paths name: S3, Azure's blobs and Google Cloud Storage.
package object

import (
	"context"
	"io"
)

// Store is one bucket or container. It is safe for concurrent use, and connects when first used.
// A path is an object's key with a slash before it.
//
// An error names its cause in one line, and has no secret. It is fs.ErrNotExist if there is no
// such bucket, container or account, and fs.ErrPermission if the store refuses the credentials.
type Store interface {
	// CheckPath says why no object could ever have that path, without any I/O.
	CheckPath(path string) error
	// Put stores what write writes, as one object that appears whole or not at all. It calls write once,
	// and fails with write's error. size is an estimate, which the object exceeds by a tenth at most.
	Put(ctx context.Context, path string, size int64, write func(io.Writer) error) error
	// Recover follows a Put that failed or was interrupted. It discards the parts
	// that are left, and reports whether the object is there. If it may not look, it is not.
	Recover(ctx context.Context, path string) (stored bool, err error)
}
