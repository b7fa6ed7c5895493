package object

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"flume-agent/internal/testing/expect"
)

func TestObjectsArriveWhole(t *testing.T) {
	onEachCloud(t, func(t *testing.T, b *Bucket, f *fake, base string) {
		for _, c := range []struct{ size, estimate, parts int }{
			{0, 0, 0}, {1, 1, 0}, {blockSize, 0, 0}, {testPart, testPart, 0}, {10, 1 << 30, 0},
			{3 * testPart, mostParts * 2 * testPart, 2}, {2 * testPart, 1 << 40, 0},
			{testPart + 1, testPart, 2}, {2 * testPart, 100, 2},
		} {
			path, data := fmt.Sprintf("/day=1/a b+%%2F?#é&-%d-%d", c.size, c.estimate), noise(c.size)
			if stored, err := b.Recover(t.Context(), path); stored || err != nil {
				t.Errorf("%+v: before the Put, got %v, %v", c, stored, err)
			}
			f.seen()
			if err := b.Put(t.Context(), "/"+path, int64(c.estimate), writing(data)); err != nil {
				t.Fatal(c, err)
			}
			parts := 0
			for _, r := range f.seen() {
				if isPart(r) {
					parts++
				}
			}
			if got := f.object(base + path); !bytes.Equal(got, data) || parts != c.parts {
				t.Errorf("%+v: got %d bytes in %d parts", c, len(got), parts)
			}
			if stored, err := b.Recover(t.Context(), path); !stored || err != nil {
				t.Errorf("%+v: after the Put, got %v, %v", c, stored, err)
			}
		}
		if !b.memory.free.TryAcquire(b.memory.total) {
			t.Error("memory is still reserved")
		}
	})
}

func isPart(r *http.Request) bool {
	return r.URL.Query().Has("partNumber") || r.URL.Query().Has("blockid")
}

func TestManyUploadsShareTheMemory(t *testing.T) {
	onEachCloud(t, func(t *testing.T, b *Bucket, f *fake, base string) {
		const uploads = 8
		var written, arrived atomic.Int64
		gate, data := make(chan struct{}), noise(testPart+testPart/2)
		f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			if isPart(r) {
				arrived.Add(1)
				<-gate
			}
			return false
		})
		var group errgroup.Group
		for i := range uploads {
			group.Go(func() error {
				// Every other estimate is far too low.
				return b.Put(t.Context(), fmt.Sprint("/", i), int64(i%2*len(data)), func(w io.Writer) error {
					return writing(data)(writerFunc(func(piece []byte) (int, error) {
						n, err := w.Write(piece)
						written.Add(int64(n))
						return n, err
					}))
				})
			})
		}
		expect.Eventually(t, "several parts at a time", func() bool { return arrived.Load() >= partsInMemory-1 })
		time.Sleep(50 * time.Millisecond) // For what must not happen.
		if taken := written.Load(); taken > b.memory.total+uploads*blockSize {
			t.Errorf("%d bytes were taken while none could be sent", taken)
		}
		close(gate)
		expect.NoError(t, group.Wait())
		for i := range uploads {
			if !bytes.Equal(f.object(fmt.Sprint(base, "/", i)), data) {
				t.Errorf("object %d differs", i)
			}
		}
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestSmallObjectsDoNotWaitForEachOther(t *testing.T) {
	const uploads = 20
	f := newFake(t, httptest.NewServer)
	b := open(t, "s3a://lake", s3Site(f))
	var all sync.WaitGroup
	all.Add(uploads)
	f.intercept(func(http.ResponseWriter, *http.Request) bool {
		all.Done()
		all.Wait()
		return false
	})
	var group errgroup.Group
	for i := range uploads {
		group.Go(func() error { return putSmall(t, b, fmt.Sprint("/", i)) })
	}
	expect.NoError(t, group.Wait())
}

func TestFailedUploadsLeaveNothing(t *testing.T) {
	f, data := newFake(t, httptest.NewServer), noise(testPart+100)
	b := open(t, "s3a://lake", s3Site(f))
	var cancel context.CancelFunc
	for want, c := range map[string]struct {
		after  func() error
		refuse func(*http.Request) bool
	}{
		"the disk broke":   {after: func() error { return errors.New("the disk broke") }},
		"a bug":            {after: func() error { panic("a bug") }},
		"context canceled": {after: func() error { cancel(); return nil }},
		"first part":       {refuse: func(r *http.Request) bool { return r.URL.Query().Get("partNumber") == "1" }},
		"last part":        {refuse: func(r *http.Request) bool { return r.URL.Query().Get("partNumber") == "2" }},
		"completion":       {refuse: func(r *http.Request) bool { return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") }},
	} {
		f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
			return c.refuse != nil && c.refuse(r) && drain(r) && refuse(w, http.StatusConflict, "No", want)
		})
		ctx, stop := context.WithCancel(t.Context())
		cancel = stop
		err := b.Put(ctx, "/a", int64(len(data)), func(w io.Writer) error {
			_, _ = w.Write(data) // Even a writer that ignores errors gets no short object.
			if c.after != nil {
				return c.after()
			}
			return nil
		})
		stop()
		if !strings.Contains(fmt.Sprint(err), want) || f.object("/lake/a") != nil || f.unfinished() != nil {
			t.Errorf("%s: got %v, %d bytes, unfinished %v", want, err, len(f.object("/lake/a")), f.unfinished())
		}
	}
	if !b.memory.free.TryAcquire(b.memory.total) {
		t.Error("memory is still reserved")
	}
}

func TestCancelledUploadDoesNotWaitForASilentStore(t *testing.T) {
	f := newFake(t, httptest.NewServer)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if !r.URL.Query().Has("uploadId") {
			return false
		}
		cancel()
		return hang(r)
	})
	start := time.Now()
	err := open(t, "s3a://lake", s3Site(f)).Put(ctx, "/a", 0, writing(noise(testPart+1)))
	if took := time.Since(start); !errors.Is(err, context.Canceled) || took > 20*abortGrace {
		t.Errorf("got %v after %v", err, took)
	}
}

func TestBlocksOfAFailedUploadGoWithTheNext(t *testing.T) {
	f, data := newFake(t, httptest.NewServer), noise(testPart+100)
	b := open(t, azureRoot, azureSite(f, "fs.azure.account.key", accountKey))
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return r.URL.Query().Get("comp") == "blocklist" && refuse(w, http.StatusConflict, "No", "")
	})
	for range 2 {
		if err := b.Put(t.Context(), "/a", 0, writing(data)); err == nil {
			t.Fatal("the Put succeeded")
		}
	}
	if stored, err := b.Recover(t.Context(), "/a"); stored || err != nil || len(f.sessions["/acct/lake/a"].parts) != 2 {
		t.Errorf("got %v, %v, and %d blocks", stored, err, len(f.sessions["/acct/lake/a"].parts))
	}
	f.intercept(nil)
	expect.NoError(t, b.Put(t.Context(), "/a", 0, writing(data)))
	expect.Equal(t, f.unfinished())
}

func TestRecoverAbortsOnlyItsOwnKey(t *testing.T) {
	f := newFake(t, httptest.NewServer)
	b := open(t, "s3a://lake", s3Site(f))
	for _, key := range []string{"a", "a", "a", "a", "a", "a.1", "a/b", "a2", "b"} {
		_, err := b.service.begin(t.Context(), key)
		expect.NoError(t, err)
	}
	if stored, err := b.Recover(t.Context(), "/a"); stored || err != nil {
		t.Errorf("got %v, %v", stored, err)
	}
	expect.Equal(t, f.unfinished(), "/lake/a.1", "/lake/a/b", "/lake/a2", "/lake/b")
}

func TestRecoverNeedsOnlyTheRightToWrite(t *testing.T) {
	onEachCloud(t, func(t *testing.T, b *Bucket, f *fake, _ string) {
		expect.NoError(t, putSmall(t, b, "/a"))
		f.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			return refuse(w, http.StatusForbidden, "AccessDenied", "")
		})
		if stored, err := b.Recover(t.Context(), "/a"); stored || err != nil {
			t.Errorf("got %v, %v", stored, err)
		}
	})
}

func TestGet(t *testing.T) {
	onEachCloud(t, func(t *testing.T, b *Bucket, _ *fake, _ string) {
		if _, err := b.Get(t.Context(), "/a"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
		expect.NoError(t, putSmall(t, b, "/a"))
		object, err := b.Get(t.Context(), "/a")
		expect.NoError(t, err)
		defer object.Close()
		if got, err := io.ReadAll(object); string(got) != "small" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestCheckPath(t *testing.T) {
	for _, c := range []struct {
		cloud      cloud
		path, want string
	}{
		{amazon, `/12:00/a\b./é…`, ""},
		{amazon, strings.Repeat("/"+strings.Repeat("a", 204), 5), ""},
		{amazon, strings.Repeat("/"+strings.Repeat("a", 204), 5) + "a", "over 1024 bytes"},
		{amazon, "/" + strings.Repeat("a", 256), "over 255 bytes"},
		{amazon, "/a\nb", "control character"},
		{amazon, "/a\xff", "not UTF-8"},
		{amazon, "/a/../b", `has ".."`},
		{amazon, `/a/x\.. \b`, `has ".."`},
		{azure, `/a\b`, "backslash"},
		{azure, "/a./b", "ends with a dot"},
		{azure, strings.Repeat("/a", 62), "folders deep"},
		{google, "/.well-known/acme-challenge/a", "reserves"},
	} {
		err := (&Bucket{at: address{cloud: c.cloud}}).CheckPath(c.path)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.path, err, c.want)
		}
	}
}
