package avroclient

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const doneSuffix = ".COMPLETED"

// sendFolder sends files, and marks them as done as the spooldir source does, until none is left.
func (s sender) sendFolder(ctx context.Context, dir string) error {
	for {
		files, err := unsent(dir)
		if err != nil || len(files) == 0 {
			return err
		}
		for _, file := range files {
			path := filepath.Join(dir, file.Name())
			if _, err := os.Lstat(path + doneSuffix); err == nil {
				return fmt.Errorf("%s is not sent, because %s exists; file names must not be used twice", path, file.Name()+doneSuffix)
			}
			if err := s.sendFile(ctx, path); err != nil {
				return err
			}
			if err := os.Rename(path, path+doneSuffix); err != nil {
				return err
			}
		}
	}
}

// unsent lists the files that are neither hidden nor done, oldest first.
func unsent(dir string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(entry.Name(), doneSuffix) {
			continue
		}
		info, err := os.Stat(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		if info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files, nil
}
