//go:build interop

// Package opensearch runs the elasticsearch sink against a real OpenSearch node.
package opensearch

import (
	"database/sql"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/sink/elasticsearch"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

// node is the URL of a running node.
type node string

func start(t *testing.T) node {
	port := rig.FreePort(t)
	rig.Spawn(t, rig.Java(rig.Classpath(t, "test/interop/opensearch"),
		"SingleNode.java", t.TempDir(), strconv.Itoa(port), strconv.Itoa(rig.FreePort(t)))).AwaitLog("the node is up")
	return node("http://" + rig.Address(port))
}

func (n node) call(t *testing.T, method, path, body string) (int, gjson.Result) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, string(n)+path, strings.NewReader(body))
	rig.Must(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	rig.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Must(t, err)
	return response.StatusCode, gjson.ParseBytes(text)
}

func (n node) must(t *testing.T, method, path, body string) {
	t.Helper()
	if status, reply := n.call(t, method, path, body); status != http.StatusOK {
		t.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
}

// found returns one field of the documents that match a query, in order.
func (n node) found(t *testing.T, index, query, field string) []string {
	t.Helper()
	n.call(t, http.MethodPost, "/"+index+"/_refresh", "")
	_, reply := n.call(t, http.MethodGet, "/"+index+"/_search?size=100&q="+query, "")
	var values []string
	for _, value := range reply.Get("hits.hits.#." + field).Array() {
		values = append(values, value.String())
	}
	return slices.Sorted(slices.Values(values))
}

// writer returns a function that writes events and checks their fates: delivered, retry, or X for rejected.
func (n node) writer(t *testing.T, keys string) func(want string, events ...flume.Event) (reasons string) {
	sink := flumetest.Open(t, flumetest.NewRig(t, "endpoint = "+string(n)+"\n"+keys), elasticsearch.Spec)
	return func(want string, events ...flume.Event) (reasons string) {
		t.Helper()
		err := sink.Write(t.Context(), events)
		failed, ok := errors.AsType[flume.EventErrors](err)
		fates := []byte(strings.Repeat("d", len(events)))
		for _, f := range failed {
			fates[f.Index], reasons = 'r', reasons+f.Err.Error()+"\n"
			if f.Rejected {
				fates[f.Index] = 'X'
			}
		}
		if string(fates) != want || err != nil && !ok {
			t.Fatalf("got %s (%v), want %s", fates, err, want)
		}
		return reasons
	}
}

func add(id, body string) flume.Event { return flumetest.Event(body, "docid", id, "action", "add") }
func remove(id string) flume.Event    { return flumetest.Event("", "docid", id, "action", "delete") }

func TestOpenSearch(t *testing.T) {
	n := start(t)
	t.Run("repeats are harmless", func(t *testing.T) {
		write, long := n.writer(t, "index = repeats"), strings.Repeat("deep/", 200)
		write("d", remove("before the index exists"))
		for range 2 {
			write("ddddddd", add("a/北 \"京\".txt", "old"), add("b", "gone"), add("a/北 \"京\".txt", "new"), remove("b"), remove("never"),
				add(long, "long"), add("caf\xe9", "latin \xe9"))
		}
		expect.Equal(t, n.found(t, "repeats", "*", "_source.message"), "latin \uFFFD", "long", "new")
		write("dd", remove(long), remove("caf\xe9"))
		expect.Equal(t, n.found(t, "repeats", "*", "_id"), "a/北 \"京\".txt")
	})

	t.Run("a mapping error rejects one event", func(t *testing.T) {
		n.writer(t, "index = typed")("dXXd", add("1", `{"n": 1}`), add("2", `{"n": "two"}`), add("3", `{"n": 3, "n": 3}`), add("4", `{"n": 4}`))
		expect.Equal(t, n.found(t, "typed", "n:>0", "_id"), "1", "4")
	})

	t.Run("what an operator can mend is retried", func(t *testing.T) {
		write := n.writer(t, "index = blocked")
		n.must(t, http.MethodPut, "/blocked", `{"settings": {"index.blocks.read_only_allow_delete": true}}`)
		write("r", add("1", "gets 429"))
		n.must(t, http.MethodPut, "/blocked/_settings", `{"index.blocks.read_only_allow_delete": null}`)
		n.must(t, http.MethodPost, "/blocked/_close", "")
		write("r", add("1", "gets 400"))
		n.must(t, http.MethodPost, "/blocked/_open", "")
		write("d", add("1", "at last"))
	})

	t.Run("a request past the server's limit is split", func(t *testing.T) {
		text := strings.Repeat("word ", 80_000)
		n.writer(t, "index = large")("dddXd", add("1", text), add("2", text), add("3", text), add("4", text+text+text), add("5", text))
		expect.Equal(t, n.found(t, "large", "word", "_id"), "1", "2", "3", "5")
	})

	t.Run("log events go to dated indexes and data streams", func(t *testing.T) {
		n.must(t, http.MethodPut, "/_index_template/stream", `{"index_patterns": ["stream"], "data_stream": {}}`)
		line := flumetest.Event("GET /index.html", "timestamp", "1767322800000", "host", "Web1")
		n.writer(t, "index = logs-%{host}-%Y.%m.%d\ntimeZone = UTC")("dd", line, line)
		expect.Equal(t, n.found(t, "logs-*", "headers.host:web1+AND+@timestamp:2026-01-02", "_index"), "logs-web1-2026.01.02", "logs-web1-2026.01.02")
		n.writer(t, "index = stream")("d", line)
		expect.Equal(t, n.found(t, "stream", "*", "_source.message"), "GET /index.html")
	})

	t.Run("faults of the cluster", n.clusterFaults)
	t.Run("faults of a document", n.documentFaults)
	t.Run("a data stream gets the time of arrival", n.arrival)
	t.Run("exactly once", n.exactlyOnce)
	t.Run("the examples", n.examples)
}

// clusterFaults has the same event retried, and then delivered once the operator has acted.
func (n node) clusterFaults(t *testing.T) {
	type request struct{ path, body string }
	for _, c := range []struct {
		keys, reason string
		spoil        []request
		mend         request
	}{
		{
			"index = sharded", "this action would add",
			[]request{{"/first", ""}, {"/_cluster/settings", `{"transient": {"cluster.max_shards_per_node": 1}}`}},
			request{"/_cluster/settings", `{"transient": {"cluster.max_shards_per_node": null}}`},
		},
		{"index = piped\npipeline = late", "does not exist", nil, request{"/_ingest/pipeline/late", `{"processors": []}`}},
		{
			"index = defaulted", "does not exist",
			[]request{{"/defaulted", `{"settings": {"index.default_pipeline": "usual"}}`}},
			request{"/_ingest/pipeline/usual", `{"processors": []}`},
		},
		{
			"index = piped\npipeline = outer", "non-existent pipeline",
			[]request{{"/_ingest/pipeline/outer", `{"processors": [{"pipeline": {"name": "inner"}}]}`}},
			request{"/_ingest/pipeline/inner", `{"processors": []}`},
		},
		{
			"index = piped\npipeline = loop", "Cycle detected",
			[]request{{"/_ingest/pipeline/loop", `{"processors": [{"pipeline": {"name": "loop"}}]}`}},
			request{"/_ingest/pipeline/loop", `{"processors": []}`},
		},
		{
			"index = both", "no write index",
			[]request{{"/one", `{"aliases": {"both": {}}}`}, {"/two", `{"aliases": {"both": {}}}`}},
			request{"/two/_alias/both", `{"is_write_index": true}`},
		},
		{
			"index = manual", "index_not_found_exception",
			[]request{{"/_cluster/settings", `{"transient": {"action.auto_create_index": "-manual,*"}}`}},
			request{"/manual", ""},
		},
	} {
		for _, r := range c.spoil {
			n.must(t, http.MethodPut, r.path, r.body)
		}
		write := n.writer(t, c.keys)
		if reasons := write("r", flumetest.Event("a line")); !strings.Contains(reasons, c.reason) {
			t.Errorf("%s: got %s, want %s", c.keys, reasons, c.reason)
		}
		n.must(t, http.MethodPut, c.mend.path, c.mend.body)
		write("d", flumetest.Event("a line"))
	}
}

func (n node) documentFaults(t *testing.T) {
	n.must(t, http.MethodPut, "/picky", `{"settings": {"index.mapping.total_fields.limit": 5}, "mappings": {"properties":
		{"n": {"type": "long"}, "day": {"type": "date"}, "ip": {"type": "ip"}, "word": {"type": "keyword"}}}}`)
	reasons := n.writer(t, "index = picky")("XXXXXXd", flumetest.Event(`{"n": "private"}`), flumetest.Event(`{"day": "private"}`),
		flumetest.Event(`{"ip": "private"}`), flumetest.Event(`{"n": "pipeline with id [p] does not exist"}`),
		flumetest.Event(`{"a": 1, "b": 2, "c": 3}`), flumetest.Event(`{"word": "`+strings.Repeat("x", 40_000)+`"}`), flumetest.Event(`{"n": 1}`))
	if !strings.Contains(reasons, "caused by illegal_argument_exception: failed to parse date field […] with format") || strings.Contains(reasons, "private") {
		t.Errorf("the reasons should have their causes and no values:\n%s", reasons)
	}
}

func (n node) arrival(t *testing.T) {
	n.must(t, http.MethodPut, "/_index_template/arrivals", `{"index_patterns": ["to-stream"], "data_stream": {}}`)
	write := n.writer(t, "index = to-%{kind}")
	for range 2 {
		write("dddX", flumetest.Event("bare", "kind", "stream"), flumetest.Event("bare", "kind", "index"),
			flumetest.Event("dated", "kind", "stream", "timestamp", "1000000"), flumetest.Event(`{"@timestamp": "soon"}`, "kind", "stream"))
	}
	expect.Equal(t, n.found(t, "to-*", "@timestamp:>now-1h", "_source.headers.kind"), "stream", "stream")
	expect.Equal(t, n.found(t, "to-stream", "@timestamp:<now-1h", "_source.message"), "dated", "dated")
}

func (n node) examples(t *testing.T) {
	run := func(name string, env ...string) *rig.Process {
		cmd := rig.Command(t, t.TempDir(), "agent", "-f", filepath.Join(rig.Root(), "conf", name))
		cmd.Env = append(append(cmd.Env, env...), "SEARCH_URL="+string(n))
		return rig.Spawn(t, cmd)
	}
	root := t.TempDir()
	rig.Must(t, os.WriteFile(filepath.Join(root, "a.md"), []byte("# Otters"), 0o600))
	run("folder-to-search.conf", "DOCS_ROOT="+root).Await("the file to be found", func() bool {
		return slices.Equal(n.found(t, "docs", "otters", "_id"), []string{"a.md"})
	})

	path := filepath.Join(t.TempDir(), "shop.db")
	db, err := sql.Open("sqlite", path)
	rig.Must(t, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE products (id, name, price, updated_at, deleted);
		INSERT INTO products VALUES (1, 'tea', 2.5, '2026-01-02T10:00:00', 0), (2, 'odd', 'free', '2026-01-02T10:00:00', 0), (3, 'rice', 3.5, '2026-01-02T10:00:00', 0)`)
	rig.Must(t, err)
	agent := run("database-to-search.conf", "DB_DRIVER=sqlite", "DB_DSN="+path)
	agent.AwaitLog("mapper_parsing_exception")
	agent.Await("the other rows to be found", func() bool {
		return slices.Equal(n.found(t, "products", "price:>2", "_source.name"), []string{"rice", "tea"})
	})
}
