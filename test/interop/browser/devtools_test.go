//go:build interop

package browser

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// browser is a headless Chromium. The DevTools protocol on its pipes is JSON, with a zero byte after each message.
type browser struct {
	mu       sync.Mutex
	commands *os.File
	lastID   int
	waiting  map[int]chan reply
}

type params map[string]any

type reply struct {
	ID     int
	Result json.RawMessage
	Error  *struct{ Message string }
}

func launch(t *testing.T) *browser {
	t.Helper()
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync --no-proxy-server --disable-renderer-backgrounding --remote-debugging-pipe")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	cmd := exec.Command("chromium", append(args, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir="+t.TempDir(), "about:blank")...)

	input, commands, err := os.Pipe()
	rig.Must(t, err)
	defer input.Close()
	replies, output, err := os.Pipe()
	rig.Must(t, err)
	defer output.Close()
	cmd.ExtraFiles = []*os.File{input, output}

	b := &browser{commands: commands, waiting: map[int]chan reply{}}
	var reader sync.WaitGroup
	reader.Go(func() { b.read(bufio.NewReader(replies)) })
	t.Cleanup(func() {
		commands.Close()
		replies.Close()
		reader.Wait()
	})
	rig.Spawn(t, cmd)
	return b
}

// read hands each reply to its caller. Events have no id, and nobody waits for them.
func (b *browser) read(replies *bufio.Reader) {
	for {
		message, err := replies.ReadBytes(0)
		var r reply
		if err != nil || json.Unmarshal(message[:len(message)-1], &r) != nil {
			return
		}
		b.mu.Lock()
		if caller, ok := b.waiting[r.ID]; ok {
			delete(b.waiting, r.ID)
			caller <- r
		}
		b.mu.Unlock()
	}
}

func (b *browser) send(session, method string, p params) (<-chan reply, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastID++
	message, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.lastID, session, method, p})
	if err != nil {
		return nil, err
	}
	b.waiting[b.lastID] = make(chan reply, 1)
	_, err = b.commands.Write(append(message, 0))
	return b.waiting[b.lastID], err
}

// result has the fields of every result that the tests read.
type result struct {
	TargetID, SessionID string

	Result           struct{ Value json.RawMessage }
	ExceptionDetails *struct{ Exception struct{ Description string } }
}

// call runs a method in a tab's session, or in the browser itself if session is empty.
func (b *browser) call(t *testing.T, session, method string, p params) (got result) {
	t.Helper()
	replied, err := b.send(session, method, p)
	rig.Must(t, err)
	select {
	case r := <-replied:
		if r.Error != nil {
			t.Fatalf("%s: %s", method, r.Error.Message)
		}
		rig.Must(t, json.Unmarshal(r.Result, &got))
	case <-time.After(rig.Patience):
		t.Fatalf("%s got no reply", method)
	}
	return got
}
