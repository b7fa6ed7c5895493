package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"flume-agent/flume/flumetest"
)

func TestChangefeedKeepsTheContract(t *testing.T) {
	var latest atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		after, _ := strconv.ParseInt(path.Base(r.URL.Path), 10, 64)
		if after < latest.Load() {
			fmt.Fprintf(w, `[{"id": %d, "user": "ada", "text": "change %[1]d"}]`, after+1)
		} else {
			fmt.Fprint(w, "[]")
		}
	}))
	defer server.Close()

	rig := flumetest.NewRig(t, "positionFile = ~/feed/position\nmaxBackoffSleep = 5\nurl = "+server.URL)
	flumetest.TestSource(t, rig, changefeedSource, func() []string {
		id := latest.Add(2)
		return []string{fmt.Sprint("change ", id-1), fmt.Sprint("change ", id)}
	})
}

func TestChangefeedNamesABadURL(t *testing.T) {
	rig := flumetest.NewRig(t, "positionFile = ~/position\nurl = localhost")
	if got := flumetest.Diagnose(rig, changefeedSource); !strings.Contains(got, "url: must begin with http://") {
		t.Errorf("check says %q", got)
	}
}
