package http

import (
	"net/http"
	"regexp"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/httpserver"
	"flume-agent/internal/testing/expect"
)

// FuzzLines checks that no text panics in any charset, and that UTF-8 loses only its line ends.
func FuzzLines(f *testing.F) {
	f.Add("\ufeffa\r\n\nb\r\r\nc\r", "utf-8")
	f.Add("\xff\xfea", "UTF-32")
	handler := linesHandler{Limits: httpserver.Limits{MaxEventSize: 1 << 30, MaxRequestSize: 1 << 30}}
	ends := regexp.MustCompile(`^\x{feff}(\r?\n)*(\r$)?|(\r?\n)+(\r$)?|\r$`)
	f.Fuzz(func(t *testing.T, text, charset string) {
		batch := flume.NewBatch(0)
		defer batch.Release()
		request := &http.Request{Header: http.Header{"Content-Type": {"text/plain; charset=" + charset}}}
		if err := handler.addEvents(batch, request, []byte(text), newMeter()); charset != "utf-8" {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		var want []string
		for _, line := range ends.Split(text, -1) {
			if line != "" {
				want = append(want, line)
			}
		}
		expect.Equal(t, flumetest.Bodies(batch.Events), want...)
	})
}
