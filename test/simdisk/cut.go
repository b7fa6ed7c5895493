package simdisk

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// sector is the most that a disk writes whole or not at all.
const sector = 512

// Order is how the sectors of a file reach the disk when no sync asks for them.
type Order bool

// A file that is torn in order is a part of what was written. In any order, it may have old bytes or zeros in the middle.
const (
	InOrder  Order = true
	AnyOrder Order = false
)

// Cut leaves the disk as a power failure might, and all that is left is durable. No program may be using it.
func (d *Disk) Cut(dice *rand.Rand, order Order) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := cut{Disk: d, dice: dice, order: order, lost: []float64{1, 0.5, 0.5, 0.1}[dice.IntN(4)], left: map[string]listing{}}
	if err := c.settleFolder(d.root); err != nil {
		return err
	}
	d.listings, d.lastCut = c.left, time.Now()
	return nil
}

// cut is a power failure under way.
type cut struct {
	*Disk
	dice  *rand.Rand
	order Order
	// lost is the chance that a change which is not synced is undone.
	lost float64
	left map[string]listing
}

func (c *cut) loses() bool { return c.dice.Float64() < c.lost }

func (c *cut) settleFolder(dir string) error {
	present, err := c.list(dir)
	if err != nil {
		return err
	}
	left := c.mix(c.listings[dir], present)
	c.left[dir] = left
	for name, id := range present {
		if left[name] != id {
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		if err := c.settleEntry(filepath.Join(dir, name), left[name], left[name] == present[name]); err != nil {
			return err
		}
	}
	return nil
}

func (c *cut) settleEntry(path string, id inode, exists bool) error {
	if id == folder {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return err
		}
		return c.settleFolder(path)
	}
	if !exists {
		if err := os.Link(c.kept(id), path); err != nil {
			return err
		}
	}
	// Most files are as the last cut left them. File times may lag the clock.
	if info, err := os.Stat(path); err != nil || info.ModTime().Before(c.lastCut.Add(-time.Second)) {
		return err
	}
	present, err := os.ReadFile(path)
	if err != nil || bytes.Equal(present, c.contents[id]) {
		return err
	}
	c.contents[id] = c.tear(c.contents[id], present)
	return os.WriteFile(path, c.contents[id], 0o600)
}

// mix returns the present entries, with some of the changes since the durable ones undone. A rename is undone whole.
func (c *cut) mix(durable, present listing) listing {
	left := maps.Clone(present)
	var undo func(name string)
	undo = func(name string) {
		if left[name] == durable[name] {
			return
		}
		was, is := durable[name], present[name]
		if left[name] = was; was == 0 {
			delete(left, name)
		}
		for other, id := range present {
			if id == was && id != folder {
				undo(other)
			}
		}
		for other, id := range durable {
			if id == is && id != folder {
				undo(other)
			}
		}
	}
	names := maps.Clone(present)
	maps.Copy(names, durable)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if durable[name] != present[name] && c.loses() {
			undo(name)
		}
	}
	return left
}

// tear returns a file's contents with all, some or none of the changes since the durable ones.
func (c *cut) tear(durable, present []byte) []byte {
	switch {
	case !c.loses():
		return present
	case c.dice.IntN(2) == 0:
		return durable
	}
	short, long := min(len(durable), len(present)), max(len(durable), len(present))
	torn := make([]byte, long)
	copy(torn, durable)
	size := short + c.dice.IntN(long-short+1)
	if c.order == InOrder && len(present) == len(durable) {
		copy(torn, present[:c.dice.IntN(long/sector+1)*sector])
		return torn
	}
	for at := 0; at < len(present); at += sector {
		if c.order == InOrder || c.dice.IntN(2) == 0 {
			copy(torn[at:], present[at:min(at+sector, len(present))])
		}
	}
	return torn[:size]
}
