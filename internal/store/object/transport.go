package object

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// transport carries requests. It follows no redirect, and ends a request that makes no progress, however long one takes that does.
type transport struct {
	http    *http.Transport
	timeout time.Duration
}

func newTransport(timeout time.Duration, trust *tls.Config, proxy func(*http.Request) (*url.URL, error)) *transport {
	const idleConnections, idleTime = 16, 15 * time.Second // S3 closes a connection that has been idle for 20 s.
	return &transport{timeout: timeout, http: &http.Transport{
		Proxy: proxy, DialContext: (&net.Dialer{Timeout: timeout}).DialContext, TLSClientConfig: trust, TLSHandshakeTimeout: timeout,
		MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: idleTime, ExpectContinueTimeout: time.Second,
		WriteBufferSize: blockSize, DisableCompression: true,
	}}
}

func (t *transport) closeIdle() { t.http.CloseIdleConnections() }

// Do is what both libraries ask of a client.
func (t *transport) Do(request *http.Request) (*http.Response, error) {
	ctx, w := watch(request.Context(), t.timeout, request.URL.Host)
	watched := request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		watched.Body, watched.GetBody = watchedBody{request.Body, w, false}, nil
	}
	response, err := t.http.RoundTrip(watched)
	if err != nil {
		w.stop()
		return nil, &url.Error{Op: request.Method, URL: request.URL.Host, Err: err}
	}
	w.progress()
	response.Body = watchedBody{response.Body, w, true}
	return response, nil
}

// watchdog ends a request's context when nothing has moved for a time.
type watchdog struct {
	cancel  context.CancelCauseFunc
	timeout time.Duration
	mu      sync.Mutex
	// timer is nil after stop, and without a timeout.
	timer *time.Timer
}

func watch(ctx context.Context, timeout time.Duration, host string) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watchdog{cancel: cancel, timeout: timeout}
	if timeout > 0 {
		w.timer = time.AfterFunc(timeout, func() { cancel(fmt.Errorf("%s has not responded for %v", host, timeout)) })
	}
	return ctx, w
}

func (w *watchdog) progress() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Reset(w.timeout)
	}
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	w.cancel(nil)
}

type watchedBody struct {
	io.ReadCloser
	watchdog *watchdog
	isReply  bool
}

func (b watchedBody) Read(to []byte) (int, error) {
	n, err := b.ReadCloser.Read(to)
	b.watchdog.progress()
	return n, err
}

func (b watchedBody) Close() error {
	if b.isReply {
		defer b.watchdog.stop()
	}
	return b.ReadCloser.Close()
}
