package rig

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Files returns the paths of the files below dir, in order of name.
func Files(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil // A file or folder may be yet to come, or just renamed.
	})
	return paths
}

// Size returns the bytes in the files below dir.
func Size(dir string) (size int) {
	for _, path := range Files(dir) {
		if info, err := os.Stat(path); err == nil {
			size += int(info.Size())
		}
	}
	return size
}

// Written returns the contents of the files below dir, in order of name.
func Written(dir string) string {
	var all strings.Builder
	for _, path := range Files(dir) {
		text, _ := os.ReadFile(path)
		all.Write(text)
	}
	return all.String()
}

// Append adds text to a file, which it makes if need be.
func Append(t testing.TB, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	Must(t, err)
	_, err = file.WriteString(text)
	Must(t, err)
	Must(t, file.Close())
}
