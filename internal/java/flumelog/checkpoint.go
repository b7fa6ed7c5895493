package flumelog

import (
	"bufio"
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// checkpoint is the events that were undelivered at one moment. The logs alone
// lose nothing, but they may repeat much: with several data folders, Flume
// deletes the record of a take before the record of its put.
type checkpoint struct {
	// order is the moment, as a write order. It is 0 if there is no checkpoint to trust.
	order  uint64
	queued []pointer
}

func (c checkpoint) holds(p pointer) bool {
	_, queued := slices.BinarySearch(c.queued, p)
	return queued
}

// count returns how many of pointers it holds.
func (c checkpoint) count(pointers []pointer) (n int) {
	for _, p := range pointers {
		if c.holds(p) {
			n++
		}
	}
	return n
}

// readCheckpoint returns the checkpoint in dir if it is complete and belongs to logs.
func readCheckpoint(dir string, logs []Log) checkpoint {
	data, _ := os.ReadFile(filepath.Join(dir, "checkpoint.meta"))
	meta, _ := delimited(data)
	order, size := meta.get(2).integer, int(meta.get(3).integer)
	if !slices.ContainsFunc(logs, func(l Log) bool { return l.checkpointed == order }) {
		return checkpoint{}
	}
	queued, ok := readQueue(filepath.Join(dir, "checkpoint"), order)
	onLoan, onLoanOK := readInflight(filepath.Join(dir, "inflighttakes"))
	if !ok || !onLoanOK || !matchesCounts(queued, size, meta) {
		return checkpoint{}
	}
	queued = append(queued, onLoan...)
	slices.Sort(queued)
	return checkpoint{order, queued}
}

// matchesCounts checks the queue, which has no checksum, against the number of events that each log should have in it.
func matchesCounts(queued []pointer, size int, meta message) bool {
	const activeLogField = 5
	counts := map[uint32]uint64{}
	for _, p := range queued {
		counts[p.log()]++
	}
	for f := range meta.fields {
		if f.number == activeLogField && counts[uint32(f.bytes.get(1).integer)] != f.bytes.get(2).integer {
			return false
		}
	}
	return len(queued) == size
}

// readQueue reads a ring of pointers in which the free places are zero.
func readQueue(path string, order uint64) (queued []pointer, ok bool) {
	f, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	in := bufio.NewReaderSize(f, readSize)
	var header struct {
		Version, Order uint64
		_              [2]uint64
		Incomplete     uint64
		_              [1024]uint64
	}
	if binary.Read(in, binary.BigEndian, &header) != nil || header.Version != formatVersion || header.Order != order || header.Incomplete != 0 {
		return nil, false
	}
	for word := make([]byte, 8); ; {
		if _, err := io.ReadFull(in, word); err != nil {
			return queued, err == io.EOF
		}
		if p := pointer(binary.BigEndian.Uint64(word)); p != 0 {
			queued = append(queued, p)
		}
	}
}

// readInflight reads a digest, then for each open transaction its id, a count and that many pointers.
func readInflight(path string) (pointers []pointer, ok bool) {
	data, err := os.ReadFile(path)
	if err != nil || len(data) < md5.Size {
		return nil, false
	}
	if sum := md5.Sum(data[md5.Size:]); !bytes.Equal(sum[:], data[:md5.Size]) {
		return nil, false
	}
	for data = data[md5.Size:]; len(data) >= 16; {
		count := binary.BigEndian.Uint64(data[8:])
		for data = data[16:]; count > 0 && len(data) >= 8; count, data = count-1, data[8:] {
			pointers = append(pointers, pointer(binary.BigEndian.Uint64(data)))
		}
	}
	return pointers, true
}
