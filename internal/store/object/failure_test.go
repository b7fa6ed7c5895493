package object

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
)

func TestRefusalsAreNamed(t *testing.T) {
	const signature = "c2lnbmF0dXJl+/="
	f := newFake(t, httptest.NewServer)
	onS3 := open(t, "s3a://lake", s3Site(f))
	onAzure := open(t, azureRoot, azureSite(f, "fs.azure.sas.fixed.token", "?sv=1&sig="+url.QueryEscape(signature)))
	for _, c := range []struct {
		b                   *Bucket
		status              int
		code, message, want string
		kind                error
	}{
		{onS3, 404, "NoSuchBucket", "", "the bucket lake does not exist", fs.ErrNotExist},
		{onS3, 403, "InvalidAccessKeyId", "No such\nkey.", "the store answers 403 Forbidden, InvalidAccessKeyId: No such key.", fs.ErrPermission},
		{onS3, 400, "ExpiredToken", "Expired.", "the store answers 400 Bad Request, ExpiredToken: Expired.", fs.ErrPermission},
		{onS3, 409, "Odd", "Got " + secretKey, "the store answers 409 Conflict, Odd: Got " + flume.Secret("x").String(), nil},
		{onAzure, 404, "ContainerNotFound", "", "the container lake does not exist", fs.ErrNotExist},
		{onAzure, 403, "AuthenticationFailed", "No.\nRequestId:1", "the store answers 403 Forbidden, AuthenticationFailed: No.", fs.ErrPermission},
		{onAzure, 409, "Odd", "Got " + signature, "the store answers 409 Conflict, Odd: Got " + flume.Secret("x").String(), nil},
	} {
		f.intercept(func(w http.ResponseWriter, _ *http.Request) bool { return refuse(w, c.status, c.code, c.message) })
		err := putSmall(t, c.b, "/a")
		if fmt.Sprint(err) != c.want || errors.Unwrap(err) != c.kind { //nolint:errorlint // It must wrap nothing else.
			t.Errorf("got %v, which is %v; want %s", err, errors.Unwrap(err), c.want)
		}
		// Recover must not pass over parts that it could abort with other credentials.
		if _, err := c.b.Recover(t.Context(), "/a"); (c.b == onS3 || c.status == http.StatusNotFound) && fmt.Sprint(err) != c.want {
			t.Errorf("Recover: got %v, want %s", err, c.want)
		}
	}
	f.Close()
	if err := putSmall(t, onAzure, "/a"); !strings.HasPrefix(fmt.Sprint(err), "cannot reach "+f.Listener.Addr().String()+": ") || strings.Contains(err.Error(), "sig") {
		t.Errorf("got %v", err)
	}
}

func TestWebServerIsNotTakenForAStore(t *testing.T) {
	onEachCloud(t, func(t *testing.T, b *Bucket, f *fake, _ string) {
		f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
			drain(r)
			if r.Method == http.MethodHead {
				w.Header().Set("ETag", "page")
			}
			fmt.Fprint(w, "<html><body>Welcome</body></html>")
			return true
		})
		small, large := putSmall(t, b, "/a"), b.Put(t.Context(), "/a", 0, writing(noise(testPart+1)))
		if stored, _ := b.Recover(t.Context(), "/a"); stored || small == nil || large == nil {
			t.Errorf("got %v, %v, %v", stored, small, large)
		}
	})
}

func TestThrottledRequestsAreSentAgain(t *testing.T) {
	t.Parallel()
	onEachCloud(t, func(t *testing.T, b *Bucket, f *fake, base string) {
		t.Parallel()
		var requests, throttled atomic.Int32
		throttled.Store(1)
		f.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			return requests.Add(1) <= throttled.Load() && refuse(w, http.StatusServiceUnavailable, "SlowDown", "")
		})
		if err := putSmall(t, b, "/a"); err != nil || string(f.object(base+"/a")) != "small" {
			t.Errorf("got %v, %q", err, f.object(base+"/a"))
		}
		throttled.Store(100)
		if err := putSmall(t, b, "/b"); fmt.Sprint(err) != "the store answers 503 Service Unavailable, SlowDown" || requests.Load() != 2+tries {
			t.Errorf("got %v after %d requests", err, requests.Load())
		}
	})
}

func TestSilentStoreCannotHoldAnUpload(t *testing.T) {
	t.Parallel()
	f := newFake(t, httptest.NewServer)
	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool { return hang(r) })
	for root, settings := range map[string]Settings{"s3a://lake": s3Site(f), azureRoot: azureSite(f, "fs.azure.account.key", accountKey)} {
		settings.Timeout = 200 * time.Millisecond
		err := putSmall(t, open(t, root, settings), "/a")
		// On a busy machine, even connecting can take that long.
		if !regexp.MustCompile(`^cannot reach 127.0.0.1:\d+: (no response for 200ms|dial .* timeout)$`).MatchString(fmt.Sprint(err)) {
			t.Errorf("%s: got %v", root, err)
		}
	}
	if requests := len(f.seen()); requests > 2 {
		t.Errorf("two uploads waited for %d requests", requests)
	}
}

func TestSlowUploadOutlastsTheTimeout(t *testing.T) {
	t.Parallel()
	const timeout, pieces = 2 * time.Second, 32
	f := newFake(t, func(handler http.Handler) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.Config.ConnState = func(conn net.Conn, _ http.ConnState) { // As on a slow line, little is under way.
			tcp, _ := conn.(*net.TCPConn)
			_ = tcp.SetReadBuffer(2 * blockSize)
		}
		server.Start()
		return server
	})
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		for range pieces {
			time.Sleep(2 * timeout / pieces)
			_, _ = io.CopyN(io.Discard, r.Body, r.ContentLength/pieces)
		}
		w.Header().Set("ETag", "tag")
		return true
	})
	settings := s3Site(f)
	settings.Timeout = timeout
	b := open(t, "s3a://lake", settings)
	b.memory = newBudget(usualPart)
	expect.NoError(t, b.Put(t.Context(), "/a", 4<<20, writing(noise(4<<20))))
	if requests := len(f.seen()); requests != 1 {
		t.Errorf("it took %d tries", requests)
	}
}

func TestBucketInAnotherRegion(t *testing.T) {
	for name, answer := range map[string]func(http.ResponseWriter) bool{
		"in a header": func(w http.ResponseWriter) bool {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			return refuse(w, http.StatusMovedPermanently, "PermanentRedirect", "")
		},
		"in the message": func(w http.ResponseWriter) bool {
			return refuse(w, http.StatusBadRequest, "AuthorizationHeaderMalformed", "the region 'us-east-2' is wrong; expecting 'eu-west-1'")
		},
	} {
		f := newFake(t, httptest.NewServer)
		f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
			return !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") && answer(w)
		})
		b := open(t, "s3a://lake", s3Site(f, "fs.s3a.endpoint.region", "us-east-2"))
		expect.NoError(t, putSmall(t, b, "/a"), putSmall(t, b, "/b"))
		if requests := len(f.seen()); requests != 3 || string(f.object("/lake/a")) != "small" {
			t.Errorf("%s: got %q in %d requests", name, f.object("/lake/a"), requests)
		}
	}
}

func TestPrivateAuthority(t *testing.T) {
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	f, authority := newSecureFake(t)
	if err := putSmall(t, open(t, "s3a://lake", s3Site(f)), "/a"); !strings.Contains(fmt.Sprint(err), "unknown authority") {
		t.Errorf("got %v", err)
	}
	expect.NoError(t, putSmall(t, open(t, "s3a://lake", trusting(authority, s3Site(f))), "/a"))
	t.Setenv("AWS_CA_BUNDLE", authority)
	expect.NoError(t, putSmall(t, open(t, "s3a://lake", s3Site(f)), "/a"))
}

// TestProxy also has the bucket in the host name, which only the proxy sees.
func TestProxy(t *testing.T) {
	proxy := newFake(t, httptest.NewServer)
	at, _ := url.Parse(proxy.URL)
	expect.NoError(t, putSmall(t, open(t, "s3a://lake", s3Site(proxy, "fs.s3a.endpoint", "http://localhost:"+at.Port(), "fs.s3a.proxy.host", at.Hostname(), "fs.s3a.proxy.port", at.Port(),
		"fs.s3a.proxy.username", "ann", "fs.s3a.proxy.password", "pass")), "/a"))
	if r := proxy.seen()[0]; r.RequestURI != "http://lake.localhost:"+at.Port()+"/a?x-id=PutObject" || r.Header.Get("Proxy-Authorization") != "Basic YW5uOnBhc3M=" {
		t.Errorf("got %s, %v", r.RequestURI, r.Header)
	}
}
