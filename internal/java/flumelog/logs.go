// Package flumelog reads the undelivered events out of Apache Flume's file
// channel: version 3 of its format, unencrypted. It changes no file.
package flumelog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const formatVersion = 3

// Log is one of Flume's log-N files.
type Log struct {
	Path string
	ID   ID
	// checkpointed is the write order of the last checkpoint that spoke of this log.
	checkpointed uint64
}

// ID tells a log from any other, also from a later one of the same name.
// Flume starts new logs at each start, so a stopped Flume's logs never grow.
type ID struct {
	Number uint32 `json:"number"`
	// FirstWrite is the write order of the first record, or 0 if none is intact.
	FirstWrite uint64 `json:"firstWrite"`
}

// List returns the logs in dirs that are not empty, oldest first.
func List(dirs []string) ([]Log, error) {
	var logs []Log
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			digits, isLog := strings.CutPrefix(entry.Name(), "log-")
			number, err := strconv.ParseUint(digits, 10, 31)
			if !isLog || err != nil || entry.IsDir() {
				continue
			}
			log := Log{Path: filepath.Join(dir, entry.Name()), ID: ID{Number: uint32(number)}}
			if empty, err := log.identify(); err != nil {
				return nil, err
			} else if !empty {
				logs = append(logs, log)
			}
		}
	}
	slices.SortFunc(logs, func(a, b Log) int { return cmp.Compare(a.ID.Number, b.ID.Number) })
	return logs, nil
}

func (l *Log) identify() (empty bool, err error) {
	r, err := openReader(l.Path)
	if err != nil {
		return false, err
	}
	defer r.file.Close()
	if r.size == 0 {
		return true, nil
	}
	if start, _ := r.peek(0, 4); bytes.Equal(start, []byte{0, 0, 0, 2}) {
		return false, fmt.Errorf("%s has the format of Flume 1.2; drain it with Flume", l.Path)
	}
	if err := l.readMeta(); err != nil {
		return false, err
	}
	first, _, err := r.next()
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	l.ID.FirstWrite = first.order
	return false, err
}

// readMeta reads the file beside the log. The records can be read without it, so it may be missing or broken.
func (l *Log) readMeta() error {
	const checkpointOrderField, encryptionField = 4, 5
	data, err := os.ReadFile(l.Path + ".meta")
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	meta, _ := delimited(data)
	for f := range meta.fields {
		switch f.number {
		case checkpointOrderField:
			l.checkpointed = f.integer
		case encryptionField:
			return fmt.Errorf("%s is encrypted, which is not supported; drain it with Flume", l.Path)
		}
	}
	return nil
}
