package receiver

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strconv"
	"time"
	"unsafe"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"flume-agent/flume"
)

const (
	maxDatagram       = 64 << 10
	maxBatchDatagrams = 1000
	maxBatchBytes     = 128 << 10
	// socketBuffer rides out bursts. The kernel grants up to net.core.rmem_max.
	socketBuffer = 8 << 20
)

// DatagramBuilder adds a datagram's events to the batch, which owns the datagram's memory.
type DatagramBuilder func(batch *flume.Batch, datagram []byte, from netip.AddrPort)

// Datagrams is a source that listens on a UDP port.
type Datagrams struct {
	Host  string
	Port  int
	Env   *flume.Env
	Build DatagramBuilder

	conn    *net.UDPConn
	input   *Input
	dropped uint32
}

// Open implements flume.Lifecycle.
func (d *Datagrams) Open(context.Context) error {
	address, err := net.ResolveUDPAddr("udp", net.JoinHostPort(d.Host, strconv.Itoa(d.Port)))
	if err != nil {
		return err
	}
	d.conn, err = net.ListenUDP("udp", address)
	if err != nil {
		return err
	}
	d.input, err = NewInput(d.conn)
	if err = cmp.Or(err, d.conn.SetReadBuffer(socketBuffer)); err != nil {
		_ = d.conn.Close()
		return err
	}
	d.Env.Log.Info("listening", zap.Stringer("address", d.conn.LocalAddr()))
	return nil
}

// Close implements flume.Lifecycle.
func (d *Datagrams) Close(context.Context) error { return d.conn.Close() }

// Run implements flume.Source.
func (d *Datagrams) Run(ctx context.Context, out flume.Output) error {
	scratch := make([]byte, maxDatagram)
	step := func() error { return d.step(ctx, out, scratch) }
	err := d.input.until(ctx, step)
	enough := time.Now().Add(stopGrace)
	for steps := 0; err == nil && d.input.ready(); steps++ {
		if steps == stopBytes/maxBatchBytes || time.Now().After(enough) {
			d.Env.Lose(flume.Loss{Reason: flume.Stopped}, "datagrams are lost: the source stopped while they were still arriving")
			break
		}
		err = step()
	}
	return err
}

// step waits for one datagram, and puts it together with those that are queued behind it.
func (d *Datagrams) step(ctx context.Context, out flume.Output, scratch []byte) (err error) {
	batch := flume.NewBatch(0)
	batch.Singly = true
	for count, size := 0, 0; count < maxBatchDatagrams && size < maxBatchBytes && (count == 0 || d.input.ready()); count++ {
		n, from, readErr := d.conn.ReadFromUDPAddrPort(scratch)
		if err = readErr; err != nil {
			break
		}
		d.Build(batch, batch.Copy(scratch[:n]), netip.AddrPortFrom(from.Addr().Unmap(), from.Port()))
		size += n
	}
	defer d.countDrops()
	if len(batch.Events) == 0 {
		batch.Release()
		return err
	}
	_, putErr := out.Put(ctx, batch)
	return cmp.Or(putErr, err)
}

// countDrops accounts for the datagrams that the kernel had no room for.
func (d *Datagrams) countDrops() {
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	info[unix.SK_MEMINFO_DROPS] = d.dropped // It stays if the kernel cannot tell.
	_ = d.input.raw.Control(func(fd uintptr) {
		_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_MEMINFO,
			uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	})
	if fresh := info[unix.SK_MEMINFO_DROPS] - d.dropped; fresh > 0 {
		d.dropped += fresh
		d.Env.Lose(flume.Loss{Reason: flume.Overflow, Events: int64(fresh)},
			"the kernel dropped datagrams: the channel was full, or a burst outgrew net.core.rmem_max")
	}
}
