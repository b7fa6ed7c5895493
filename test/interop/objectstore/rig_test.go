//go:build interop

// Package objectstore runs the hdfs sink against MinIO and Azurite.
package objectstore

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"flume-agent/test/interop/azurite"
	"flume-agent/test/interop/minio"
	"flume-agent/test/rig"
)

// server is what both peers do.
type server interface {
	MakeBucket(bucket string)
	Keys(bucket string) []string
	Read(bucket, key string) []byte
	Unfinished(bucket string) []string
	Restart()
}

// store is a running peer, and how an agent reaches it.
type store struct {
	server
	url string
	// root has a %s for the bucket.
	root string
	// endpoint and secret are names of settings, and login is the names and values of those with the credentials.
	endpoint, secret string
	login            []string
	// halt begins an outage.
	halt func()
}

func onMinIO(s *minio.Server) store {
	return store{
		s, s.URL, "s3a://%s", "fs.s3a.endpoint", "fs.s3a.secret.key",
		[]string{"fs.s3a.access.key", minio.AccessKey, "fs.s3a.secret.key", minio.SecretKey}, func() { s.Kill() },
	}
}

const accountHost = azurite.Account + ".dfs.core.windows.net"

func onAzurite(s *azurite.Server) store {
	const key = "fs.azure.account.key." + accountHost
	return store{s, s.URL, "abfs://%s@" + accountHost, "fs.azure.abfs.endpoint", key, []string{key, azurite.Key}, func() { s.Stop() }}
}

// onBoth runs a test against a new server of each kind.
func onBoth(t *testing.T, test func(*testing.T, store)) {
	t.Run("MinIO", func(t *testing.T) { test(t, onMinIO(minio.Start(t, minio.Setup{}))) })
	t.Run("Azurite", func(t *testing.T) { test(t, onAzurite(azurite.Start(t, nil))) })
}

// feed is an agent that takes numbered lines from a log file, through a file channel, to a bucket.
type feed struct {
	t *testing.T
	store
	bucket, home, sink string
	monitor            int
	lines              []string
	agent              *rig.Process
}

// newFeed has the agent reach the store with its usual credentials. It does not make the bucket.
func newFeed(t *testing.T, s store, bucket, sink string) *feed {
	f := &feed{t: t, store: s, bucket: bucket, home: t.TempDir(), monitor: rig.FreePort(t), sink: sink}
	f.site(s.login...)
	return f
}

// site writes core-site.xml, with the store's address and these names and values.
func (f *feed) site(pairs ...string) {
	text := []byte("<configuration>\n")
	for pair := range slices.Chunk(append([]string{f.endpoint, f.url}, pairs...), 2) {
		text = fmt.Appendf(text, "<property><name>%s</name><value><![CDATA[%s]]></value></property>\n", pair[0], pair[1])
	}
	rig.Must(f.t, os.WriteFile(f.home+"/site.new", append(text, "</configuration>\n"...), 0o600))
	rig.Must(f.t, os.Rename(f.home+"/site.new", f.home+"/core-site.xml"))
}

func (f *feed) add(count, width int) {
	from := len(f.lines)
	for n := range count {
		f.lines = append(f.lines, fmt.Sprintf("%s %0*d\n", filepath.Base(f.home), width, from+n))
	}
	rig.Append(f.t, f.home+"/in.log", strings.Join(f.lines[from:], ""))
}

func (f *feed) start(flags ...string) {
	f.t.Helper()
	conf := rig.Flow(
		"type = TAILDIR\nwritePosInterval = 100\nbatchSize = 1000\nfilegroups = g\nfilegroups.g = "+f.home+"/in.log\npositionFile = "+f.home+"/position.json",
		"type = file\ncheckpointDir = "+f.home+"/channel\ndataDirs = "+f.home+"/channel/data",
		"type = hdfs\nhdfs.fileType = DataStream\nhdfs.useLocalTimeStamp = true\nhdfs.rollSize = 0\nhdfs.rollInterval = 1\n"+
			"hdfs.path = "+fmt.Sprintf(f.root, f.bucket)+"/web logs/año=%Y+\n"+f.sink)
	f.agent = rig.Start(f.t, f.home, conf, slices.Concat([]string{"--conf", f.home}, rig.Monitoring(f.monitor), flags)...)
}

// stored returns the lines of all the bucket's objects, sorted.
func (f *feed) stored() (lines []string) {
	for _, key := range f.Keys(f.bucket) {
		if !strings.HasPrefix(key, "web logs/año=2") || strings.HasSuffix(key, ".tmp") {
			f.t.Errorf("there is an object named %s", key)
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(f.Read(f.bucket, key))))
	}
	slices.Sort(lines)
	return lines
}

// drain stops the agent once it has uploaded every line.
func (f *feed) drain() {
	f.t.Helper()
	size := fmt.Sprintf(`"pos":%d,`, len(strings.Join(f.lines, "")))
	f.agent.Await("every line to be uploaded", func() bool {
		return strings.Contains(rig.Written(f.home+"/position.json"), size) &&
			rig.Metric(f.t, f.monitor, "flume_channel_size") == 0 && rig.Metric(f.t, f.monitor, "flume_sink_staged_bytes") == 0
	})
	if code := f.agent.Stop(); code != 0 {
		f.t.Errorf("the agent exited with %d", code)
	}
}

func (f *feed) expect(want []string) {
	f.t.Helper()
	if got := f.stored(); !slices.Equal(got, want) {
		f.t.Errorf("the bucket has %d lines, of which %d differ; want %d", len(got), len(slices.Compact(got)), len(want))
	}
}

// finish checks that the bucket ends up with every line once.
func (f *feed) finish() {
	f.t.Helper()
	f.drain()
	f.expect(f.lines)
}

// awaitFailure waits until the log and the status page name a cause, and checks that they show none of the secrets.
func (f *feed) awaitFailure(cause string, secrets ...string) {
	f.t.Helper()
	var page string
	f.agent.AwaitLog(cause)
	f.agent.Await("the status page to say "+cause, func() bool {
		_, page = rig.Get(f.t, f.monitor, "/status")
		return strings.Contains(page, cause)
	})
	for _, secret := range secrets {
		if shown := page + f.agent.Log(); strings.Contains(shown, secret) || strings.Contains(shown, url.QueryEscape(secret)) {
			f.t.Errorf("the secret %s is shown", secret)
		}
	}
}

// relay stands before a store, and can keep a reply from the agent.
type relay struct {
	url string
	// holds picks a request whose reply is kept until the agent dies. held is told once the store has answered it.
	holds atomic.Pointer[func(*http.Request) bool]
	held  chan struct{}
}

func newRelay(t *testing.T, to string) *relay {
	target, err := url.Parse(to)
	rig.Must(t, err)
	r, proxy := &relay{held: make(chan struct{}, 1)}, httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = &http.Transport{DisableKeepAlives: true, DisableCompression: true}, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(reply *http.Response) error {
		if holds := r.holds.Load(); holds != nil && (*holds)(reply.Request) && r.holds.CompareAndSwap(holds, nil) {
			r.held <- struct{}{}
			<-reply.Request.Context().Done()
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// killAfter starts the agent, and kills it when the store has carried out a request that the agent has not yet heard about.
func (r *relay) killAfter(f *feed, request func(*http.Request) bool) {
	r.holds.Store(&request)
	f.start("-D" + f.endpoint + "=" + r.url)
	f.agent.Await("the request", func() bool { return len(r.held) > 0 })
	f.agent.Kill()
	<-r.held
}
