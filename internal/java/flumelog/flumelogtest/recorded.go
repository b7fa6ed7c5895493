// Package flumelogtest gives tests a file channel that Apache Flume 1.11.0 wrote.
package flumelogtest

import (
	"archive/zip"
	"bytes"
	_ "embed" // For the recording.
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"flume-agent/flume"
)

//go:embed recorded.zip
var recorded []byte

// Recorded returns a folder with the checkpoint and data folders of a channel
// that took 160 events over two runs and was stopped, and the 120 that it had not delivered.
func Recorded(t testing.TB) (home string, pending []flume.Event) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	home = t.TempDir()
	archive, err := zip.NewReader(bytes.NewReader(recorded), int64(len(recorded)))
	must(err)
	must(os.CopyFS(home, archive))
	text, err := os.ReadFile(filepath.Join(home, "pending.json"))
	must(err)
	var pairs [][2]json.RawMessage
	must(json.Unmarshal(text, &pairs))
	for _, pair := range pairs {
		var headers map[string]string
		var body string
		must(json.Unmarshal(pair[0], &headers))
		must(json.Unmarshal(pair[1], &body))
		e := flume.Event{Body: []byte(body)}
		for key, value := range headers {
			e.Headers = append(e.Headers, flume.Header{Key: key, Value: value})
		}
		pending = append(pending, e)
	}
	return home, pending
}
