package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"flume-agent/flume"
)

var pseudonymizeInterceptor = flume.Define(flume.Info{
	Name: "pseudonymize",
	Help: "Replaces a header with a keyed hash of it, so that events can be grouped by user without naming the user.",
}, func(o pseudonymizeOptions, _ *flume.Env) (flume.Interceptor, error) {
	return pseudonymize{pseudonymizeOptions: o}, nil
})

type pseudonymizeOptions struct {
	Header string       `key:"header" default:"user" help:"The header to replace. An empty one is left alone."`
	Key    flume.Secret `key:"key" required:"true" help:"The key of the hash. Another key gives other pseudonyms."`
}

type pseudonymize struct {
	flume.Stateless
	pseudonymizeOptions
}

func (p pseudonymize) Intercept(_ context.Context, batch *flume.Batch) error {
	// Calls overlap, so each has a hash of its own.
	mac := hmac.New(sha256.New, []byte(p.Key))
	for i := range batch.Events {
		e := &batch.Events[i]
		if value, _ := e.Headers.Get(p.Header); value != "" {
			mac.Reset()
			mac.Write([]byte(value))
			// Events share their headers, so they are changed only through the batch.
			batch.SetHeader(e, p.Header, hex.EncodeToString(mac.Sum(nil)[:8]))
		}
	}
	return nil
}
