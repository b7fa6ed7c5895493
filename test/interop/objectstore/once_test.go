//go:build interop

package objectstore

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"flume-agent/internal/testing/expect"
	"flume-agent/test/interop/minio"
	"flume-agent/test/rig"
)

func TestExactlyOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, s store) {
		t.Run("parts", func(t *testing.T) { throughKillsAmongParts(t, s) })
		t.Run("two agents", func(t *testing.T) { fromTwoAgents(t, s) })
		t.Run("kills and an outage", func(t *testing.T) { throughKillsAndAnOutage(t, s) })
	})
}

func throughKillsAndAnOutage(t *testing.T, s store) {
	s.MakeBucket("kills")
	f, r := newFeed(t, s, "kills", "hdfs.rollCount = 700"), newRelay(t, s.url)
	for range 3 {
		f.add(3000, 50)
		r.killAfter(f, func(request *http.Request) bool { return request.Method == http.MethodPut })
		f.add(3000, 50)
		f.start()
		time.Sleep(rand.N(200 * time.Millisecond))
		f.agent.Kill()
	}

	f.start()
	s.halt()
	f.add(3000, 50)
	f.awaitFailure("connection refused")
	f.agent.Kill()
	f.add(3000, 50)
	f.start()
	f.awaitFailure("connection refused")
	if staged := rig.Metric(t, f.monitor, "flume_sink_staged_bytes"); staged == 0 {
		t.Error("nothing is staged")
	}
	s.Restart()
	f.finish()
}

// throughKillsAmongParts has one object of three parts. The agent dies among them, and again when they have just been joined.
func throughKillsAmongParts(t *testing.T, s store) {
	const lines = 18_000
	s.MakeBucket("parts")
	f, r := newFeed(t, s, "parts", "hdfs.rollInterval = 0\nhdfs.batchSize = 1000\nhdfs.rollCount = 18000"), newRelay(t, s.url)
	f.add(lines, 1000)
	r.killAfter(f, func(request *http.Request) bool { return request.ContentLength > 1<<20 })
	left := s.Unfinished("parts")
	if len(left) != 1 || s.Keys("parts") != nil {
		t.Fatalf("got the objects %q, and parts of %q", s.Keys("parts"), left)
	}
	var others []string
	if server, ok := s.server.(*minio.Server); ok {
		others = []string{left[0] + ".other"}
		_, err := server.Client.CreateMultipartUpload(t.Context(), &s3.CreateMultipartUploadInput{Bucket: &f.bucket, Key: &others[0]})
		rig.Must(t, err)
	}

	r.killAfter(f, func(request *http.Request) bool {
		return request.URL.Query().Get("comp") == "blocklist" || request.Method == http.MethodPost && request.URL.Query().Has("uploadId")
	})
	expect.Equal(t, s.Keys("parts"), left...)
	f.start()
	f.finish()
	expect.Equal(t, s.Keys("parts"), left...)
	expect.Equal(t, s.Unfinished("parts"), others...)
}

func fromTwoAgents(t *testing.T, s store) {
	s.MakeBucket("shared")
	const keys = "hdfs.rollCount = 20"
	a, b := newFeed(t, s, "shared", keys), newFeed(t, s, "shared", keys)
	a.start()
	b.start()
	a.add(1000, 10)
	b.add(1000, 10)
	a.drain()
	b.drain()
	a.expect(slices.SortedFunc(slices.Values(slices.Concat(a.lines, b.lines)), strings.Compare))
}

// TestMistakesLoseNothing mends each while the agent runs.
func TestMistakesLoseNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s store) {
		const wrong = "d3Jvbmcgc2VjcmV0+/8="
		f := newFeed(t, s, "late", "hdfs.rollCount = 100")
		f.add(100, 10)
		f.start()
		f.awaitFailure(" late does not exist", s.login[len(s.login)-1])
		s.MakeBucket("late")
		f.drain()

		f.site(append(slices.Clone(s.login), s.secret, wrong)...)
		f.add(100, 10)
		f.start()
		f.awaitFailure("403 Forbidden", wrong)
		f.site(s.login...)
		f.finish()
	})
}
