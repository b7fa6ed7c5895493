package traversal

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits says which documents are not wanted.
type Limits struct {
	MaxDocumentSize int64
	// ExcludedTypes holds MIME types such as image/png, or families such as image/*.
	ExcludedTypes []string
}

// errExcluded is the reason to skip a document whose MIME type is not wanted.
var errExcluded = errors.New("its MIME type is excluded")

type tooLargeError struct{ size, limit int64 }

func (e tooLargeError) Error() string {
	return fmt.Sprintf("it has %d bytes, and maxDocumentSize is %d", e.size, e.limit)
}

// Check returns the reason to skip a document, or nil. The type may be unknown, and empty.
func (l Limits) Check(size int64, mimeType string) error {
	family, _, _ := strings.Cut(mimeType, "/")
	if slices.ContainsFunc(l.ExcludedTypes, func(t string) bool {
		return strings.EqualFold(t, mimeType) || strings.EqualFold(t, family+"/*")
	}) {
		return errExcluded
	}
	if size > l.MaxDocumentSize {
		return tooLargeError{size, l.MaxDocumentSize}
	}
	return nil
}
