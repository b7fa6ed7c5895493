// Package memory is the channel that queues events in memory.
package memory

import (
	"math"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// Spec is the memory channel.
var Spec = flume.Define(flume.Info{
	Name:    "memory",
	Aliases: []string{"org.apache.flume.channel.MemoryChannel"},
	Help: "Queues events in memory. A crash loses what pushing sources put there; " +
		"TAILDIR, spooldir, journald, Kafka and traversal sources read it again.",
}, func(s Settings, env *flume.Env) (queue.Channel, error) {
	if s.Capacity == 0 {
		s.Capacity = defaultSize
		env.Config.Warnf("capacity", "0 is no capacity; using %d, as Flume does", defaultSize)
	}
	if s.TransactionCapacity == 0 {
		s.TransactionCapacity = defaultSize
		env.Config.Warnf("transactionCapacity", "0 is no capacity; using %d, as Flume does", defaultSize)
	}
	return New(s), nil
})

const defaultSize = 100

// Settings is the channel's options.
type Settings struct {
	Capacity            int           `key:"capacity" default:"100" help:"The most events held, counting those that sinks have taken and not yet committed."`
	TransactionCapacity int           `key:"transactionCapacity" default:"100" help:"The most events in one take. It never refuses a put."`
	ByteCapacity        *int          `key:"byteCapacity" unit:"bytes" help:"The most bytes of memory that the events take, with what their headers and batches cost; 0 for no limit. Unset, a quarter of the memory that the process may use."`
	BufferPercentage    int           `key:"byteCapacityBufferPercentage" default:"20" max:"99" help:"The share of byteCapacity kept back for bookkeeping."`
	KeepAlive           time.Duration `key:"keep-alive" default:"3" unit:"s" help:"How long a caller waits for room before it is refused."`
}

func (s Settings) byteLimit() int {
	var limit int
	switch {
	case s.ByteCapacity == nil:
		limit = usableMemory() / 4
	case *s.ByteCapacity == 0:
		return math.MaxInt
	default:
		limit = *s.ByteCapacity
	}
	return limit - limit/100*s.BufferPercentage
}

// usableMemory returns the least of the machine's memory, the cgroup's limit and GOMEMLIMIT, past which Go collects without pause.
func usableMemory() int {
	var machine syscall.Sysinfo_t
	_ = syscall.Sysinfo(&machine) // It fails only on a bad pointer.
	usable := min(machine.Totalram*uint64(machine.Unit), uint64(debug.SetMemoryLimit(-1)))
	if limit, err := memlimit.FromCgroup(); err == nil {
		usable = min(usable, limit)
	}
	return int(usable)
}
