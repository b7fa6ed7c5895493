package rpc

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/net/balance"
)

// Failover sends to one host until it fails, then to the next in the list, and stays there.
type Failover struct {
	hosts       []Client
	maxAttempts int
	log         *zap.Logger

	mu      sync.Mutex
	picker  *balance.Picker
	current int
}

// NewFailover returns a client that sends each call up to maxAttempts times.
func NewFailover(hosts []Client, maxAttempts int, log *zap.Logger) *Failover {
	f := &Failover{hosts: hosts, maxAttempts: maxAttempts, log: log}
	f.rewind()
	return f
}

// Call implements Client. As in Flume, a host that cannot be reached costs no attempt.
func (f *Failover) Call(ctx context.Context, calls Calls) error {
	var failures []error
	for attempts, unreachable := 0, 0; attempts < f.maxAttempts && unreachable < len(f.hosts) && ctx.Err() == nil; {
		host := f.host()
		err := f.hosts[host].Call(ctx, calls)
		if err == nil {
			logFailures(f.log, failures)
			return nil
		}
		if errors.Is(err, errUnreachable) {
			unreachable++
		} else {
			attempts, unreachable = attempts+1, 0
		}
		failures = append(failures, err)
		f.leave(host)
	}
	return allFailed(ctx, failures)
}

func (f *Failover) host() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current
}

// leave moves on from a host, unless another call already has.
func (f *Failover) leave(host int) {
	f.hosts[host].Reset()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.current == host {
		f.advance()
	}
}

func (f *Failover) advance() { f.current, _ = f.picker.Pick(func(int) bool { return true }) }

func (f *Failover) rewind() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.picker = balance.New(balance.RoundRobin, len(f.hosts), 0)
	f.advance()
}

// Reset implements Client. It also goes back to the first host.
func (f *Failover) Reset() {
	resetAll(f.hosts)
	f.rewind()
}

// Balancer spreads calls over its hosts, and takes a failed call to each of the others.
type Balancer struct {
	hosts  []Client
	picker *balance.Picker
	log    *zap.Logger
}

// NewBalancer returns a client that leaves a failed host out for up to maxBackoff, which may be 0.
func NewBalancer(hosts []Client, policy balance.Policy, maxBackoff time.Duration, log *zap.Logger) *Balancer {
	return &Balancer{hosts, balance.New(policy, len(hosts), maxBackoff), log}
}

// Call implements Client. It takes no further calls, since they are the next host's.
func (b *Balancer) Call(ctx context.Context, calls Calls) error {
	calls.Trim()
	var failures []error
	for tried := make([]bool, len(b.hosts)); ctx.Err() == nil; {
		host, ok := b.picker.Pick(func(i int) bool { return !tried[i] })
		if !ok {
			break
		}
		err := b.hosts[host].Call(ctx, calls)
		if err == nil {
			b.picker.Succeeded(host)
			logFailures(b.log, failures)
			return nil
		}
		b.picker.Failed(host)
		tried[host], failures = true, append(failures, err)
	}
	return allFailed(ctx, failures)
}

// Reset implements Client.
func (b *Balancer) Reset() { resetAll(b.hosts) }

func resetAll(hosts []Client) {
	for _, host := range hosts {
		host.Reset()
	}
}

// logFailures reports what the caller never sees, since its call succeeded.
func logFailures(log *zap.Logger, failures []error) {
	for _, err := range failures {
		log.Warn("a host failed, and another took the batch", zap.Error(err))
	}
}

// allFailed joins the failures on one line, for the log.
func allFailed(ctx context.Context, failures []error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := errors.New("no host took the batch")
	for _, failure := range failures {
		err = fmt.Errorf("%w; %w", err, failure)
	}
	return err
}
