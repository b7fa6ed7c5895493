//go:build interop

package opensearch

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

// lossy passes requests on to a node, and keeps some of the replies from the agent.
type lossy struct {
	node     node
	requests atomic.Int64
	// indexed is told of a request whose reply is held until the agent dies.
	indexed chan struct{}
}

func (l *lossy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	reply, err := http.Post(string(l.node)+r.URL.Path, "application/x-ndjson", bytes.NewReader(body))
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer reply.Body.Close()
	switch l.requests.Add(1) {
	case 2, 6, 12:
		l.indexed <- struct{}{}
		<-r.Context().Done()
	case 4, 16:
		panic(http.ErrAbortHandler)
	default:
		w.WriteHeader(reply.StatusCode)
		_, _ = io.Copy(w, reply.Body)
	}
}

// exactlyOnce sends identical lines through three kills and two lost replies.
func (n node) exactlyOnce(t *testing.T) {
	const lines = 2000
	n.must(t, http.MethodPut, "/_index_template/once", `{"index_patterns": ["once-stream"], "data_stream": {}}`)
	for _, index := range []string{"once-index", "once-stream"} {
		proxy := &lossy{node: n, indexed: make(chan struct{}, 3)}
		server := httptest.NewServer(proxy)
		t.Cleanup(server.Close)
		home, port := t.TempDir(), rig.FreePort(t)
		log := filepath.Join(home, "app.log")
		rig.Append(t, log, strings.Repeat("the same line\n", lines))
		conf := rig.Flow("type = TAILDIR\nfilegroups = f\nfilegroups.f = "+log, "type = file",
			fmt.Sprintf("type = elasticsearch\nexactlyOnce = true\nbatchSize = 100\nindex = %s\nendpoint = %s", index, server.URL))
		sinkless, _, _ := strings.Cut(strings.Replace(conf, "a1.sinks = k1\n", "", 1), "a1.sinks.k1")
		filler := rig.Start(t, home, sinkless, rig.Monitoring(port)...)
		filler.Await("the lines to be queued", func() bool { return rig.Metric(t, port, "flume_channel_size") == lines })
		filler.Stop()
		for range 3 {
			agent := rig.Start(t, home, conf)
			agent.Await("a request to be indexed", func() bool { return len(proxy.indexed) > 0 })
			agent.Kill()
			<-proxy.indexed
		}
		agent := rig.Start(t, home, conf, rig.Monitoring(port)...)
		count := func() int64 {
			n.call(t, http.MethodPost, "/"+index+"/_refresh", "")
			_, reply := n.call(t, http.MethodGet, "/"+index+"/_count", "")
			return reply.Get("count").Int()
		}
		agent.Await("the channel to drain", func() bool { return count() >= lines && rig.Metric(t, port, "flume_channel_size") == 0 })
		expect.Equal(t, []int64{count()}, lines)
		if repeats := rig.Metric(t, port, "flume_sink_event_repeat_drop_total"); repeats == 0 {
			t.Errorf("%s: no repeat was counted", index)
		}
		agent.Stop()
	}
}
