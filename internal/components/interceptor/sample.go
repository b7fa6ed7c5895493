package interceptor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
)

type sampleOptions struct {
	Rate    int64       `key:"rate" required:"true" min:"1" help:"One event in this many is kept."`
	Key     *headerText `key:"key" help:"Text in which %{name} stands for a header. Events with equal text are all kept or all dropped."`
	KeyPath string      `key:"keyPath" help:"In place of key, the path of a value in a JSON body."`
	Missing string      `key:"missing" default:"random" oneof:"random keep drop" help:"What becomes of an event that lacks the key."`
}

// Sample is the sample interceptor.
var Sample = flume.Define(flume.Info{
	Name: "sample", Parallel: true,
	Help: "Keeps one event in N, at random or by the hash of a key. The hash is the same in every agent, so a trace stays whole.",
}, func(o sampleOptions, env *flume.Env) (flume.Interceptor, error) {
	switch {
	case o.Key != nil && o.KeyPath != "":
		return nil, flume.Invalidf("keyPath", "cannot be set together with key")
	case o.Key != nil && len(o.Key.headers) == 0:
		return nil, flume.Invalidf("key", "is the same for all events; write %%{name} for a header, or set keyPath for a field of a JSON body")
	case o.Key == nil && o.KeyPath == "" && env.Config.Has("missing"):
		return nil, flume.Invalidf("missing", "needs key or keyPath")
	}
	return &sampler{sampleOptions: o, highest: math.MaxUint64 / uint64(o.Rate)}, nil //nolint:gosec // The rate is positive.
})

type sampler struct {
	flume.Stateless
	sampleOptions
	// highest is the last number that is kept. A limit, unlike a remainder, makes each sample part of every larger one.
	highest uint64
}

func (s *sampler) Intercept(_ context.Context, batch *flume.Batch) error {
	var key []byte
	return retain(batch, func(e *flume.Event) (bool, error) {
		if key = s.appendKey(key[:0], e); len(key) > 0 {
			sum := sha256.Sum256(key)
			return binary.BigEndian.Uint64(sum[:]) <= s.highest, nil
		}
		return s.Missing == "keep" || s.Missing == "random" && rand.Uint64() <= s.highest, nil //nolint:gosec // No secret depends on it.
	})
}

// appendKey appends nothing for an event that lacks the key.
func (s *sampler) appendKey(dst []byte, e *flume.Event) []byte {
	if s.KeyPath != "" {
		body := bytes.TrimPrefix(e.Body, []byte(jsontext.ByteOrderMark))
		// A path's modifier, such as @flatten, recurses as deep as the body nests, and a full stack ends the process.
		if jsontext.MayBeTooDeep(body) && !jsontext.Valid(body) {
			return dst
		}
		if text, ok := textAt(nocopy.String(body), s.KeyPath); ok {
			return append(dst, text...)
		}
	}
	isSet := func(name string) bool {
		value, _ := e.Headers.Get(name)
		return value != ""
	}
	if s.Key == nil || !slices.ContainsFunc(s.Key.headers, isSet) {
		return dst
	}
	return s.Key.append(dst, e.Headers)
}
