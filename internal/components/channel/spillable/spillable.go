// Package spillable maps Flume's spillable memory channel onto the file
// channel, which serves a sink that keeps up from memory anyway.
package spillable

import (
	"time"

	"flume-agent/flume"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/components/channel/memory"
	"flume-agent/internal/store/queue"
)

// Spec is the spillable memory channel.
var Spec = flume.Define(flume.Info{
	Name:    "SPILLABLEMEMORY",
	Aliases: []string{"org.apache.flume.channel.SpillableMemoryChannel"},
	Help: "Is a file channel that holds memoryCapacity plus overflowCapacity events, all of them on disk. " +
		"With overflowCapacity = 0 it is a memory channel.",
}, build)

const defaultOverflowCapacity = 100_000_000

type options struct {
	MemoryCapacity   int           `key:"memoryCapacity" default:"10000" help:"The most events held without overflow."`
	OverflowCapacity int           `key:"overflowCapacity" default:"100000000" help:"How many more events are held; 0 turns overflow off."`
	OverflowTimeout  time.Duration `key:"overflowTimeout" default:"3" unit:"s" help:"How long a caller waits for room before it is refused."`
	ByteCapacity     *int          `key:"byteCapacity" unit:"bytes" help:"With overflow off, the memory channel's byteCapacity."`
	BufferPercentage int           `key:"byteCapacityBufferPercentage" default:"20" max:"99" help:"With overflow off, the share of byteCapacity kept back for bookkeeping."`
	file.Settings

	AverageEventSize flume.NoEffect `key:"avgEventSize" help:"Events count for their real size."`
	Threshold        flume.NoEffect `key:"overflowDeactivationThreshold" help:"With overflow on, every event goes to disk."`
	Capacity         flume.NoEffect `key:"capacity" help:"memoryCapacity and overflowCapacity take its place, as in Flume."`
	KeepAlive        flume.NoEffect `key:"keep-alive" help:"overflowTimeout takes its place, as in Flume."`
}

func build(o options, env *flume.Env) (queue.Channel, error) {
	if o.MemoryCapacity == 0 && o.OverflowCapacity == 0 {
		o.OverflowCapacity = defaultOverflowCapacity
		env.Config.Warnf("overflowCapacity", "memoryCapacity is 0 too; using %d, as Flume does", o.OverflowCapacity)
	}
	if o.OverflowCapacity > 0 {
		return file.New(o.Settings, o.MemoryCapacity+o.OverflowCapacity, o.OverflowTimeout, env)
	}
	if o.TransactionCapacity <= 0 {
		o.TransactionCapacity = o.MemoryCapacity
	}
	return memory.New(memory.Settings{
		Capacity: o.MemoryCapacity, TransactionCapacity: o.TransactionCapacity,
		ByteCapacity: o.ByteCapacity, BufferPercentage: o.BufferPercentage, KeepAlive: o.OverflowTimeout,
	}), nil
}
