package receiver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/netip"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"flume-agent/flume"
	"flume-agent/internal/format/framing"
)

// SamplePeer is where a sample is taken to come from.
var SamplePeer = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 0)

// StreamFramer takes a sample for all that one connection or pipe brings. frame sets up the stream, which reads the sample as its Layer.
func StreamFramer(frame func(*Stream)) flume.Framer {
	return func(_ context.Context, sample flume.Sample, put func(*flume.Batch) error) error {
		file, err := os.Open(sample.File)
		if err != nil {
			return err
		}
		defer file.Close()
		s := &Stream{Layer: file}
		frame(s)
		for size := bufferSize; ; {
			batch, err := s.nextBatch(size)
			if batch != nil {
				if err := put(batch); err != nil {
					return err
				}
			}
			switch {
			case errors.Is(err, io.EOF):
				size = 0
			case err != nil, size == 0:
				return err
			}
		}
	}
}

// LineFramer is for samples of what arrives in whole messages, one to a line. The line
// ends and a byte order mark belong to the sample's file, so build does not get them.
func LineFramer(build func(batch *flume.Batch, line []byte) error) flume.Framer {
	return StreamFramer(func(s *Stream) {
		s.Layer = transform.NewReader(s.Layer, unicode.BOMOverride(transform.Nop))
		s.Splitter = framing.Splitter{Limit: math.MaxInt32}
		s.Build = func(batch *flume.Batch, line framing.Frame) error {
			return build(batch, bytes.TrimSuffix(line.Data, []byte{'\r'}))
		}
	})
}

// DatagramFramer takes each line of a sample for a datagram.
func DatagramFramer(build DatagramBuilder) flume.Framer {
	return LineFramer(func(batch *flume.Batch, line []byte) error {
		if len(line) > maxDatagram {
			return errors.New("a line is too long for a datagram")
		}
		batch.Singly = true
		build(batch, line, SamplePeer)
		return nil
	})
}
