package rolling

import (
	"fmt"
	"io/fs"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"flume-agent/internal/store/descriptors"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/testing/expect"
)

// counted is a file system that fails, as the kernel does, past a number of open files.
type counted struct {
	dfs.FileSystem
	open  *atomic.Int64
	limit int64
}

func (c counted) Create(path string) (dfs.File, error) {
	if c.open.Add(1) > c.limit {
		c.open.Add(-1)
		return nil, &fs.PathError{Op: "open", Path: path, Err: syscall.EMFILE}
	}
	f, err := c.FileSystem.Create(path)
	return countedFile{f, c.open}, err
}

type countedFile struct {
	dfs.File
	open *atomic.Int64
}

func (f countedFile) Close() error {
	defer f.open.Add(-1)
	return f.File.Close()
}

// kernelLimit returns a change to a Config. The writers that have it share the limit.
func kernelLimit(limit int64) func(*Config) {
	open := new(atomic.Int64)
	return func(c *Config) { c.FileSystem = counted{c.FileSystem, open, limit} }
}

func inBuckets(count int) (specs []string) {
	for i := range count {
		specs = append(specs, fmt.Sprint(i, ":x"))
	}
	return specs
}

func TestWritersShareTheDescriptors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 40
		at := newSite(t)
		at.budget = descriptors.NewBudget(limit)
		kernel := kernelLimit(limit + 1) // A writer that is granted none still writes one file.
		first, second := at.open(kernel), at.open(kernel)
		first.deliver(inBuckets(200)...)
		expect.Equal(t, []int64{first.open.Load()}, 20)
		for _, spec := range inBuckets(36) {
			first.deliver(spec)
		}
		expect.Equal(t, []int64{first.open.Load()}, limit-2)
		for range 2 {
			second.deliver(inBuckets(200)...)
			synctest.Wait()
		}
		expect.Equal(t, []int64{first.open.Load(), second.open.Load()}, 20, 10)
		first.close()
		second.close()
	})
}

func TestFilesAreClosedWhenOthersHaveTakenTheDescriptors(t *testing.T) {
	w := newSite(t).open(kernelLimit(4), func(c *Config) { c.Limits.Threads = 1 })
	expect.Equal(t, w.write(inBuckets(6)...), "4 retry", "5 retry")
	w.deliver(inBuckets(6)[4:]...)
	w.close()
}
