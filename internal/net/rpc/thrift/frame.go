package thrift

import (
	"context"

	"github.com/apache/thrift/lib/go/thrift"

	"flume-agent/internal/format/wire"
)

// frame is Apache Thrift's transport over the message in hand. It shares its
// place with the code for events, so the two can take turns.
type frame struct {
	in  *wire.Reader
	out []byte
}

var _ thrift.TRichTransport = (*frame)(nil)

// Read fills p or fails, since Thrift asks only for what a value must have.
func (f *frame) Read(p []byte) (int, error) {
	n := copy(p, f.in.Take(int64(len(p))))
	return n, f.in.Err()
}

func (f *frame) ReadByte() (byte, error) {
	b := f.in.Byte()
	return b, f.in.Err()
}

// RemainingBytes leaves counts to wire.Reader.Count, which also knows what their items cost.
func (*frame) RemainingBytes() uint64 { return thrift.UnknownRemainingBytes }

func (f *frame) Write(p []byte) (int, error) {
	f.out = append(f.out, p...)
	return len(p), nil
}

func (f *frame) WriteString(s string) (int, error) {
	f.out = append(f.out, s...)
	return len(s), nil
}

func (f *frame) WriteByte(b byte) error {
	f.out = append(f.out, b)
	return nil
}

func (*frame) Flush(context.Context) error { return nil }
func (*frame) Open() error                 { return nil }
func (*frame) IsOpen() bool                { return true }
func (*frame) Close() error                { return nil }
