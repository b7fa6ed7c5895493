package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"flume-agent/test/rig"
)

// searchIndex is one index behind a bulk API. It keeps one field of each document.
type searchIndex struct {
	url, field string

	mu        sync.Mutex
	documents map[string]string
	actions   int
}

func startSearchIndex(t *testing.T, field string) *searchIndex {
	index := &searchIndex{field: field, documents: map[string]string{}}
	server := httptest.NewServer(index)
	t.Cleanup(server.Close)
	index.url = server.URL
	return index
}

func (s *searchIndex) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	type target struct {
		ID string `json:"_id"`
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var results []string
	for lines := json.NewDecoder(r.Body); ; s.actions++ {
		var action struct{ Index, Delete *target }
		var document map[string]json.RawMessage
		if lines.Decode(&action) != nil || action.Index != nil && lines.Decode(&document) != nil {
			break
		}
		if action.Index != nil {
			s.documents[action.Index.ID] = strings.Trim(string(document[s.field]), `"`)
		} else {
			delete(s.documents, action.Delete.ID)
		}
		results = append(results, `{"index":{"status":200}}`)
	}
	fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(results, ","))
}

func (s *searchIndex) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.actions
}

func (s *searchIndex) holds(want map[string]string) func() bool {
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return maps.Equal(s.documents, want)
	}
}

func startTraversalExample(t *testing.T, home, name string, env ...string) *rig.Process {
	t.Helper()
	cmd := rig.Command(t, home, "agent", "-f", filepath.Join(rig.Root(), "conf", name))
	cmd.Env = append(cmd.Env, env...)
	agent := rig.Spawn(t, cmd)
	agent.AwaitLog("agent started")
	if log := agent.Log(); strings.Contains(log, "WARN") || strings.Contains(log, "warning") {
		t.Fatalf("the example draws a warning:\n%s", log)
	}
	return agent
}

func writeTraversed(t *testing.T, root, name, content string) {
	t.Helper()
	rig.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o750))
	rig.Must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
}

func openTraversedDB(t *testing.T) (path string, exec func(statement string, args ...any)) {
	path = filepath.Join(t.TempDir(), "shop.db")
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)&_pragma=busy_timeout(60000)")
	rig.Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	exec = func(statement string, args ...any) {
		t.Helper()
		_, err := db.Exec(statement, args...)
		rig.Must(t, err)
	}
	exec("CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, price REAL, updated_at DATETIME, deleted BOOLEAN)")
	return path, exec
}

func TestTraversalFolderExampleAndCommand(t *testing.T) {
	t.Parallel()
	home, root, index := t.TempDir(), t.TempDir(), startSearchIndex(t, "message")
	for _, name := range []string{"a.txt", "guide/b.md", "c.html", "drafts/d.md", "e.png"} {
		writeTraversed(t, root, name, "old")
	}
	start := func() *rig.Process {
		return startTraversalExample(t, home, "folder-to-search.conf", "DOCS_ROOT="+root, "SEARCH_URL="+index.url)
	}
	command := func(action string, wantCode int, want string) {
		t.Helper()
		output, code := rig.Run(t, home, "traversal", action, "-f", filepath.Join(rig.Root(), "conf", "folder-to-search.conf"))
		if code != wantCode || !strings.Contains(output, want) {
			t.Fatalf("%s exited with %d and %q, want %d and %q", action, code, output, wantCode, want)
		}
	}
	command("status", 0, "no checkpoint")
	agent := start()
	agent.Await("the files", index.holds(map[string]string{"a.txt": "old", "guide/b.md": "old", "c.html": "old"}))
	command("reset", 1, "stop the agent first")
	agent.Stop()
	command("status", 0, "3 sent, 3 tracked, 0 to be sent again")

	writeTraversed(t, root, "a.txt", "new")
	rig.Must(t, os.Remove(filepath.Join(root, "c.html")))
	agent = start()
	agent.Await("the changes", index.holds(map[string]string{"a.txt": "new", "guide/b.md": "old"}))
	agent.Stop()
	if index.count() != 5 {
		t.Fatalf("the index got %d actions, want 5", index.count())
	}

	command("reset", 0, "cleared the checkpoint")
	start().Await("both files again", func() bool { return index.count() == 7 })
}

func TestTraversalDatabaseExample(t *testing.T) {
	t.Parallel()
	home, index := t.TempDir(), startSearchIndex(t, "name")
	path, exec := openTraversedDB(t)
	start := func() *rig.Process {
		return startTraversalExample(t, home, "database-to-search.conf", "DB_DRIVER=sqlite", "DB_DSN="+path, "SEARCH_URL="+index.url)
	}
	exec("INSERT INTO products VALUES (1, 'tea', 2.5, '2026-01-02 10:00:00', 0), (2, 'rice', 1, '2026-01-02 10:00:00', 0)")
	agent := start()
	agent.Await("the rows", index.holds(map[string]string{"1": "tea", "2": "rice"}))
	agent.Stop()

	exec("INSERT INTO products VALUES (3, 'late', 1, '2026-01-02 09:59:30', 0)")
	exec("UPDATE products SET deleted = 1, updated_at = '2026-01-02 10:00:01' WHERE id = 1")
	agent = start()
	agent.Await("the changes", index.holds(map[string]string{"2": "rice", "3": "late"}))
	agent.Stop()
	if index.count() != 4 {
		t.Fatalf("the index got %d actions, want 4", index.count())
	}
}

// killRepeatedly changes documents and kills the agent, by turns. The index must end up as the repository is.
// set stores a document, or deletes it if content is empty.
func killRepeatedly(t *testing.T, source string, index *searchIndex, set func(id, content string)) {
	home, random, want := t.TempDir(), rand.New(rand.NewPCG(9, 9)), map[string]string{}
	conf := rig.Flow("type = traversal\nbatchSize = 7\npollDelay = 5\n"+source, "type = memory\ncapacity = 30\ntransactionCapacity = 30",
		"type = elasticsearch\nindex = docs\nbatchSize = 3\nendpoint = "+index.url)
	for round := range 15 {
		for range 60 {
			id := fmt.Sprint(random.IntN(200))
			want[id] = fmt.Sprint("round ", round)
			if random.IntN(3) == 0 {
				delete(want, id)
			}
			set(id, want[id])
		}
		before, agent := index.count(), rig.Start(t, home, conf)
		if round%4 != 0 {
			agent.Await("a delivery", func() bool { return index.count() > before })
		}
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
		agent.Kill()
	}
	rig.Start(t, home, conf).Await("the index to match", index.holds(want))
}

func TestTraversalOfAFolderSurvivesSIGKILL(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	killRepeatedly(t, "connector = filesystem\nconnector.root = "+root, startSearchIndex(t, "message"), func(id, content string) {
		writeTraversed(t, root, id, content)
		if content == "" {
			rig.Must(t, os.Remove(filepath.Join(root, id)))
		}
	})
}

func TestTraversalOfATableSurvivesSIGKILL(t *testing.T) {
	t.Parallel()
	path, exec := openTraversedDB(t)
	changes := 0
	killRepeatedly(t, "connector = sql\n"+rig.Keys("connector", "driver = sqlite\nquery = SELECT * FROM products\n"+
		"orderBy = updated_at id\ndeletedColumn = deleted\ndsn = "+path), startSearchIndex(t, "name"), func(id, content string) {
		// Twenty changes share each time, so that ties cross the edges of batches.
		exec("REPLACE INTO products VALUES (?, ?, 0, ?, ?)", id, content, changes/20, content == "")
		changes++
	})
}
