package xmlfeed

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// appliance records feeds. It answers Success, unless a feed holds the word refuse.
type appliance struct {
	mu    sync.Mutex
	forms []string
	feeds []string
}

func (a *appliance) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.forms = append(a.forms, r.URL.Path+" "+r.FormValue("datasource")+" "+r.FormValue("feedtype"))
	a.feeds = append(a.feeds, r.FormValue("data"))
	if strings.Contains(r.FormValue("data"), "refuse") {
		fmt.Fprint(w, "Error - Unauthorized Request")
	} else {
		fmt.Fprint(w, "Success\n")
	}
}

func write(t *testing.T, keys string, events ...flume.Event) (*appliance, flume.EventErrors) {
	t.Helper()
	a := new(appliance)
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	s := flumetest.Open(t, flumetest.NewRig(t, "datasource = docs\nendpoint = "+server.URL+"\n"+keys), Spec)
	err := s.Write(t.Context(), events)
	failed, ok := errors.AsType[flume.EventErrors](err)
	if err != nil && !ok {
		t.Fatal(err)
	}
	return a, failed
}

type parsedRecord struct {
	URL     string `xml:"url,attr"`
	Content string `xml:"content"`
}

func parse(t *testing.T, feed string) []parsedRecord {
	t.Helper()
	var parsed struct {
		Records []parsedRecord `xml:"group>record"`
	}
	if err := xml.Unmarshal([]byte(feed), &parsed); err != nil {
		t.Fatalf("%v in %s", err, feed)
	}
	return parsed.Records
}

func TestFeed(t *testing.T) {
	a, failed := write(t, "",
		flumetest.Event("hello", "docid", "a.txt", "url", "http://h/a?x=1&y=2", "mimetype", "text/html",
			"timestamp", "1700000000000", "action", "add", "title", "\"/><b>\x00", "blank", " "),
		flumetest.Event("ignored", "docid", "a b&c", "action", "delete"))
	expect.Equal(t, failed)
	expect.Equal(t, a.forms, "/xmlfeed docs incremental")
	expect.Equal(t, a.feeds, `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE gsafeed PUBLIC "-//Google//DTD GSA Feeds//EN" "gsafeed.dtd">
<gsafeed>
<header><datasource>docs</datasource><feedtype>incremental</feedtype></header>
<group>
<record url="http://h/a?x=1&amp;y=2" mimetype="text/html" action="add" last-modified="Tue, 14 Nov 2023 22:13:20 +0000">`+
		`<metadata><meta name="docid" content="a.txt"/><meta name="title" content="&#34;/&gt;&lt;b&gt;`+"\uFFFD"+`"/></metadata>`+
		`<content encoding="base64binary">aGVsbG8=</content></record>
<record url="googleconnector://docs.localhost/doc?docid=a+b%26c" mimetype="text/plain" action="delete"/>
</group>
</gsafeed>
`)
}

func TestCompressedContent(t *testing.T) {
	a, _ := write(t, "contentEncoding = base64compressed", flumetest.Event("one", "docid", "1"), flumetest.Event("two", "docid", "2"))
	var bodies []string
	for _, r := range parse(t, a.feeds[0]) {
		inflater, err := zlib.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(r.Content)))
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(inflater)
		bodies = append(bodies, string(body))
	}
	expect.Equal(t, bodies, "one", "two")
}

func TestMetadataAndURLFeed(t *testing.T) {
	a, failed := write(t, "feedtype = metadata-and-url", flumetest.Event("body", "url", "http://h/a"), flumetest.Event("", "docid", "1"))
	expect.Equal(t, parse(t, a.feeds[0]), parsedRecord{URL: "http://h/a"})
	expect.Equal(t, []bool{len(failed) == 1, failed[0].Index == 1, failed[0].Rejected}, true, true, true)
}

func TestFeedsAreSplitAndStopAtTheFirstFailure(t *testing.T) {
	at := func(url string) flume.Event { return flumetest.Event("x", "url", url) }
	a, failed := write(t, "maxFeedSize = 250\nmaxDocumentSize = 3",
		at("a"), flumetest.Event("no address"), at("b"), at("c"), at("refuse"), flumetest.Event("large", "url", "d"), at("e"), at("f"))
	fates := []byte("dddddddd")
	for _, f := range failed {
		fates[f.Index] = 'r'
		if f.Rejected {
			fates[f.Index] = 'X'
		} else if !strings.Contains(f.Err.Error(), "Unauthorized Request") {
			t.Error(f.Err)
		}
	}
	expect.Equal(t, []string{string(fates)}, "dXdrrXrr")
	expect.Equal(t, []int{len(a.feeds), len(parse(t, a.feeds[0]))}, 2, 2)
}

func TestDatasourceIsChecked(t *testing.T) {
	if got := flumetest.Diagnose(flumetest.NewRig(t, "endpoint = http://127.0.0.1\ndatasource = a<b"), Spec); !strings.Contains(got, "must be a letter") {
		t.Error(got)
	}
}

func FuzzHeadersStayText(f *testing.F) {
	f.Add(`"/></record><record url="x`, "]]>\xff\x01")
	f.Fuzz(func(t *testing.T, key, value string) {
		x := encoder{options: options{Datasource: "d", ContentEncoding: "base64binary"}}
		var feed bytes.Buffer
		x.writeFeed(&feed, x.appendRecord(nil, flumetest.Event(value, "url", key, "mimetype", value, key, value)))
		expect.Equal(t, []int{len(parse(t, feed.String()))}, 1)
	})
}
