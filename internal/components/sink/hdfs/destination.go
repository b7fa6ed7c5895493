package hdfs

import (
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/object"
	"flume-agent/internal/store/rolling"
)

// destination is where a sink's files go, and how they get there.
type destination struct {
	dfs.Location
	// system is what the engine writes to: the destination itself, or for staged files the local disk.
	system dfs.FileSystem
	// checkName says why no file could ever have that name.
	checkName func(rolling.Name) error
	staged    bool
	// sync says that a write must survive a power cut, as it always does outside the local disk.
	sync bool
}

func newDestination(mounts *dfs.Mounts, o settings, conversion rolling.Conversion, durable bool) (d destination, err error) {
	if d.Location, err = mounts.Resolve(o.Path); err != nil {
		return d, err
	}
	d.staged, d.sync = object.Handles(d.Root) || conversion != rolling.AsItIs, durable || d.Root != dfs.LocalRoot
	if !d.staged {
		d.system, err = mounts.FileSystem(d.Root)
		d.checkName = func(name rolling.Name) error { return d.system.CheckPath(name.InUse) }
		return d, err
	}
	store, err := storesOf(mounts)(rolling.Destination{Root: d.Root, InUsePrefix: o.InUsePrefix, InUseSuffix: o.inUseSuffix()})
	random := rolling.RandomPart()
	d.system = dfs.Local(d.sync)
	d.checkName = func(name rolling.Name) error {
		name.Suffix = random + name.Suffix
		return store.CheckPath(name.Final())
	}
	return d, err
}

// storesOf returns a rolling.Uploads.Store.
func storesOf(mounts *dfs.Mounts) func(rolling.Destination) (object.Store, error) {
	return func(to rolling.Destination) (object.Store, error) {
		if object.Handles(to.Root) {
			return mounts.Store(to.Root)
		}
		system, err := mounts.FileSystem(to.Root)
		return dfs.Whole{FileSystem: system, InUsePrefix: to.InUsePrefix, InUseSuffix: to.InUseSuffix}, err
	}
}
