package elasticsearch

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// cluster records requests, and answers them with reply.
type cluster struct {
	reply func(w http.ResponseWriter, body string)

	mu                  sync.Mutex
	bodies              []string
	path, authorization string
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bodies, c.path, c.authorization = append(c.bodies, string(body)), r.URL.Path, r.Header.Get("Authorization")
	c.reply(w, string(body))
}

func acceptAll(w http.ResponseWriter, body string) {
	items := strings.Repeat(`,{"index":{"status":201}}`, strings.Count(body, `{"_index":`))
	fmt.Fprintf(w, `{"errors":false,"items":[%s]}`, items[1:])
}

func answer(items ...string) func(http.ResponseWriter, string) {
	return func(w http.ResponseWriter, _ string) {
		fmt.Fprintf(w, `{"errors":true,"items":[%s]}`, strings.Join(items, ","))
	}
}

func result(action string, status int, errorType string) string {
	return fmt.Sprintf(`{%q:{"_index":"docs","status":%d,"error":{"type":%q,"reason":"why. Preview of field's value: 'private'"}}}`, action, status, errorType)
}

func serve(t *testing.T, keys string, reply func(http.ResponseWriter, string)) (flume.Sink, *cluster) {
	c := &cluster{reply: reply}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	return flumetest.Open(t, flumetest.NewRig(t, "index = docs\nendpoint = "+server.URL+"/prefix\n"+keys), Spec), c
}

// fates writes events, and returns a letter for each: delivered, retry or X for rejected.
func fates(t *testing.T, s flume.Sink, events ...flume.Event) (string, error) {
	t.Helper()
	letters := []byte(strings.Repeat("d", len(events)))
	err := s.Write(t.Context(), events)
	failed, ok := errors.AsType[flume.EventErrors](err)
	if err != nil && !ok {
		t.Fatal(err)
	}
	for _, f := range failed {
		letters[f.Index] = 'r'
		if f.Rejected {
			letters[f.Index] = 'X'
		}
	}
	return string(letters), err
}

func wantFates(t *testing.T, s flume.Sink, want string, events ...flume.Event) error {
	t.Helper()
	got, err := fates(t, s, events...)
	if got != want {
		t.Fatalf("got %s (%v), want %s", got, err, want)
	}
	return err
}

func TestRequest(t *testing.T) {
	s, c := serve(t, "index = %{app}-%Y.%b\ntimeZone = GMT+8\npipeline = p", acceptAll)
	with := func(body string, pairs ...string) flume.Event {
		return flumetest.Event(body, append(pairs, "app", "Web", "timestamp", "1767222000000")...)
	}
	_ = wantFates(t, s, "dddddd",
		with("a \"log\" line \xe9", "action", "delete"),
		with("\uFEFF{\r\n \"n\": 1.50, \"@timestamp\": 1, \"headers\": 2}\r\n", "docid", `a"b`, "action", "add"),
		with("", "docid", "gone", "action", "delete"),
		with("%PDF\x00\xff", "mimetype", "application/pdf"),
		with("{}"),
		with(`{"cut`),
	)
	const target, added = `{"_index":"web-2026.jan"`, `"@timestamp":"2025-12-31T23:00:00.000Z","headers":{`
	const create = `{"create":` + target + `,"pipeline":"p"}}`
	expect.Equal(t, strings.Split(c.bodies[0], "\n"),
		create, `{"message":"a \"log\" line `+"\uFFFD"+`",`+added+`"action":"delete","app":"Web"}}`,
		`{"index":`+target+`,"_id":"a\"b","pipeline":"p"}}`, `{"n":1.50,"@timestamp":1,"headers":2}`,
		`{"delete":`+target+`,"_id":"gone"}}`,
		create, `{"data":"JVBERgD/",`+added+`"mimetype":"application/pdf","app":"Web"}}`,
		create, `{`+added+`"app":"Web"}}`,
		create, `{"message":"{\"cut",`+added+`"app":"Web"}}`, "")
	expect.Equal(t, []string{c.path}, "/prefix/_bulk")
}

func TestTextFormatWithoutHeaders(t *testing.T) {
	s, c := serve(t, "format = text\nincludeHeaders = false", acceptAll)
	_ = wantFates(t, s, "d", flumetest.Event(`{"a":1}`, "host", "h"))
	expect.Equal(t, c.bodies, `{"create":{"_index":"docs"}}`+"\n"+`{"message":"{\"a\":1}"}`+"\n")
}

func TestEachItemHasItsOwnFate(t *testing.T) {
	s, _ := serve(t, "", answer(
		result("index", 400, "mapper_parsing_exception"), result("index", 200, ""), result("index", 429, "es_rejected_execution_exception"),
		result("index", 503, "unavailable_shards_exception"), result("delete", 404, ""), result("index", 404, "index_not_found_exception"),
		result("index", 403, "security_exception"), result("index", 400, "index_closed_exception"), `{}`))
	err := wantFates(t, s, "Xdrrdrrrr", make([]flume.Event, 9)...)
	if !strings.HasSuffix(err.Error(), "status 400 from index docs: mapper_parsing_exception: why") {
		t.Error(err)
	}
}

func failure(status int, errorType, reason, cause string) string {
	if cause != "" {
		cause = fmt.Sprintf(`,"caused_by":{"type":"illegal_argument_exception","reason":%q}`, cause)
	}
	return fmt.Sprintf(`{"create":{"_index":"docs","status":%d,"error":{"type":%q,"reason":%q%s}}}`, status, errorType, reason, cause)
}

func TestWhoseFaultItIs(t *testing.T) {
	const general = "illegal_argument_exception"
	for reply, want := range map[string]string{
		failure(400, "validation_exception", "Validation Failed: 1: this action would add [2] shards", ""):              "r",
		failure(400, general, "Validation Failed: 1: this action would add [2] total shards", ""):                       "r",
		failure(400, general, "pipeline with id [p] does not exist", ""):                                                "r",
		failure(400, general, "no write index is defined for alias [docs].", ""):                                        "r",
		failure(400, "routing_missing_exception", "routing is required for [docs]/[1]", ""):                             "r",
		failure(400, "remote_transport_exception", "[node]", "no write index is defined for alias [docs]."):             "r",
		failure(500, "illegal_state_exception", "Cycle detected for pipeline: p", ""):                                   "r",
		failure(400, general, "Limit of total fields [1000] has been exceeded", ""):                                     "X",
		failure(400, general, "Provided Grok expressions do not match field value: [x]", ""):                            "X",
		failure(400, "document_parsing_exception", "failed", `For input string: "pipeline with id [p]"`):                "X",
		failure(400, "circuit_breaking_exception", "[scripting] Regular expression considered too many characters", ""): "X",
		failure(409, "version_conflict_engine_exception", "document already exists", ""):                                "X",
		failure(500, "fail_processor_exception", "not wanted", ""):                                                      "X",
	} {
		s, _ := serve(t, "", answer(reply))
		_ = wantFates(t, s, want, flumetest.Event("x"))
	}
}

func TestReasonHasItsCauseAndNoValue(t *testing.T) {
	s, _ := serve(t, "", answer(failure(400, "document_parsing_exception", "failed to parse field [n]. Preview of field's value: 'a'", `For input string: "a"`)))
	const want = `document_parsing_exception: failed to parse field [n]; caused by illegal_argument_exception: For input string: "…"`
	if err := wantFates(t, s, "X", flumetest.Event("x")); !strings.HasSuffix(err.Error(), want) {
		t.Error(err)
	}
}

func TestOnlyADataStreamGetsTheTimeOfArrival(t *testing.T) {
	s, c := serve(t, "index = %{to}", func(w http.ResponseWriter, body string) {
		var items []string
		for pair := range slices.Chunk(strings.Fields(body), 2) {
			item := `{"create":{"status":201}}`
			if strings.Contains(pair[0], "stream") != strings.Contains(pair[1], "@timestamp") {
				item = failure(400, "document_parsing_exception", "failed to parse", "data stream timestamp field [@timestamp] is missing")
			}
			items = append(items, item)
		}
		answer(items...)(w, body)
	})
	stream, index := flumetest.Event("x", "to", "stream"), flumetest.Event("x", "to", "index")
	_ = wantFates(t, s, "ddd", stream, index, stream)
	_ = wantFates(t, s, "ddd", stream, index, stream)
	expect.Equal(t, []int{len(c.bodies), strings.Count(c.bodies[1], "@timestamp")}, 4, 2)
}

func TestOneUndatedEventDoesNotDateThoseThatAPipelineWould(t *testing.T) {
	// The pipeline renames the field time to @timestamp.
	s, _ := serve(t, "", func(w http.ResponseWriter, body string) {
		switch hasTime, hasStamp := strings.Contains(body, `"time"`), strings.Contains(body, "@timestamp"); {
		case hasTime && hasStamp:
			answer(failure(400, "illegal_argument_exception", "field [@timestamp] already exists", ""))(w, body)
		case hasTime || hasStamp:
			answer(`{"create":{"status":201}}`)(w, body)
		default:
			answer(failure(400, "document_parsing_exception", "failed to parse", "data stream timestamp field [@timestamp] is missing"))(w, body)
		}
	})
	_ = wantFates(t, s, "d", flumetest.Event("a stray line"))
	_ = wantFates(t, s, "d", flumetest.Event(`{"time": 1}`))
}

func TestRetryCannotUndoALaterChange(t *testing.T) {
	busy, done := result("index", 429, "busy"), result("index", 200, "")
	s, _ := serve(t, "", answer(busy, busy, done, done, busy))
	a, b, c := flumetest.Event("", "docid", "a"), flumetest.Event("", "docid", "b"), flumetest.Event("", "docid", "c")
	_ = wantFates(t, s, "drddr", a, b, flumetest.Event("", "docid", "a", "action", "delete"), c, c)
}

func TestBadIndexNameRejectsOnlyItsEvent(t *testing.T) {
	s, c := serve(t, "index = %{app}%Y", acceptAll)
	in := func(app string) flume.Event { return flumetest.Event("x", "app", app, "timestamp", "100000000") }
	_ = wantFates(t, s, "dXXXXd", in("a"), in(".security"), in("a,b"), in("<a>"), flumetest.Event("no timestamp"), in("a"))
	expect.Equal(t, []int{len(c.bodies), strings.Count(c.bodies[0], `"_index":"a1970"`)}, 1, 2)
}

func TestFailedRequestIsRetriedFromThereOn(t *testing.T) {
	for name, reply := range map[string]func(http.ResponseWriter){
		"401 Unauthorized: security_exception: who?": func(w http.ResponseWriter) {
			http.Error(w, `{"error":{"type":"security_exception","reason":"who?"}}`, http.StatusUnauthorized)
		},
		"429 Too Many Requests":    func(w http.ResponseWriter) { w.WriteHeader(http.StatusTooManyRequests) },
		"not that of the bulk API": func(w http.ResponseWriter) { fmt.Fprint(w, "<html>Please log in</html>") },
		"bulk API to 1 items":      func(w http.ResponseWriter) { fmt.Fprint(w, `{"items":[{"index":{"status":201}}`) },
	} {
		s, c := serve(t, "maxRequestSize = 1", func(w http.ResponseWriter, body string) {
			if strings.Contains(body, "second") {
				reply(w)
			} else {
				acceptAll(w, body)
			}
		})
		if err := wantFates(t, s, "drr", flumetest.Event("first"), flumetest.Event("second"), flumetest.Event("third")); !strings.Contains(err.Error(), name) || len(c.bodies) != 2 {
			t.Errorf("got %v after %d requests, want %s", err, len(c.bodies), name)
		}
	}
}

func TestTooLargeRequestIsSplit(t *testing.T) {
	s, _ := serve(t, "", func(w http.ResponseWriter, body string) {
		if len(body) > 120 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		} else {
			acceptAll(w, body)
		}
	})
	_ = wantFates(t, s, "dddXd", flumetest.Event("a"), flumetest.Event("b"), flumetest.Event("c"), flumetest.Event(strings.Repeat("x", 200)), flumetest.Event("d"))
}

func TestAuthorization(t *testing.T) {
	for keys, want := range map[string]string{
		"username = u\npassword = p": "Basic dTpw", "apiKey = aWQ6a2V5": "ApiKey aWQ6a2V5", "apiKey = id:key": "ApiKey aWQ6a2V5", "": "",
	} {
		s, c := serve(t, keys, acceptAll)
		_ = wantFates(t, s, "d", flumetest.Event("x"))
		expect.Equal(t, []string{c.authorization}, want)
	}
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(&cluster{reply: acceptAll})
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	otherName := "endpoint = " + strings.Replace(server.URL, "127.0.0.1", "localhost", 1) + "\ntruststore = " + authority
	for keys, want := range map[string]string{
		"": "r", "truststore = " + authority: "d", "trust-all-certs = true": "d", otherName: "r", otherName + "\nverify-hostname = false": "d",
	} {
		_ = wantFates(t, flumetest.Open(t, flumetest.NewRig(t, "index = docs\nendpoint = "+server.URL+"\n"+keys), Spec), want, flumetest.Event("x"))
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for keys, want := range map[string]string{
		"index = my docs": "holds a space", "index = _docs": "begins with _", "index = a-%Q": "%Q is not an escape", "password = p": "needs a username",
		"username = u\napiKey = k": "cannot be used together", "truststore = ca.pem": "must begin with https://",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, "endpoint = http://127.0.0.1:9200\nindex = docs\n"+keys), Spec); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", keys, got, want)
		}
	}
}

func newEncoder(t testing.TB) *sink {
	s, _ := flumetest.Build(t, flumetest.NewRig(t, "endpoint = http://127.0.0.1:9200\nindex = docs"), Spec).(*sink)
	return s
}

func FuzzEventIsTwoLinesOfJSON(f *testing.F) {
	f.Add([]byte("{\"a\":\n[1]}"), "id\n{\"delete\":{}}")
	f.Add([]byte("\xff"), strings.Repeat("x", 513))
	s := newEncoder(f)
	f.Fuzz(func(t *testing.T, body []byte, id string) {
		s.body = s.body[:0]
		s.encode(flumetest.Event(string(body), "docid", id), identity{}, time.Time{})
		lines := strings.Split(string(s.body), "\n")
		if len(lines) != 3 || !json.Valid([]byte(lines[0])) || !json.Valid([]byte(lines[1])) || len(storedID(id)) > maxIDLength {
			t.Fatalf("%q", s.body)
		}
	})
}

func TestEncodingALogLineAllocatesNothing(t *testing.T) {
	s, e := newEncoder(t), flumetest.Event(strings.Repeat("a log line ", 18), "timestamp", "1767222000000", "host", "web1")
	expect.Equal(t, []float64{testing.AllocsPerRun(100, func() {
		s.body = s.body[:0]
		s.encode(e, identity{}, time.Time{})
	})}, 0)
}

func BenchmarkEncode(b *testing.B) {
	s, e := newEncoder(b), flumetest.Event(strings.Repeat("a log line ", 18), "timestamp", "1767222000000", "host", "web1")
	for b.Loop() {
		s.body = s.body[:0]
		s.encode(e, identity{}, time.Time{})
	}
}
