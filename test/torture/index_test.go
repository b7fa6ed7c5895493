//go:build torture

package torture

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// index is a search index behind a bulk API that now and then loses a reply. All the sinks of a trial share one.
type index struct {
	url string

	mu       sync.Mutex
	dice     *rand.Rand
	ids      map[string]bool
	bodies   [][]byte
	followed int
}

func searchIndex(t *trial, _ string) destination {
	if made := t.copies[len(t.copies)-1].destinations; len(made) > 0 {
		return made[0]
	}
	x := &index{dice: rand.New(rand.NewPCG(t.dice.Uint64(), 0)), ids: map[string]bool{}}
	server := httptest.NewServer(x)
	t.Cleanup(server.Close)
	x.url = server.URL
	return x
}

func (x *index) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, err := io.ReadAll(r.Body)
	if err != nil {
		return // The agent was killed.
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	var results []string
	for lines := json.NewDecoder(bytes.NewReader(request)); lines.More(); {
		var document struct{ Message string }
		var action struct {
			Create *struct {
				ID string `json:"_id"`
			}
		}
		if lines.Decode(&action) != nil || action.Create == nil || lines.Decode(&document) != nil {
			http.Error(w, "this index can only create documents", http.StatusBadRequest)
			return
		}
		switch id := action.Create.ID; {
		case x.dice.IntN(5000) == 0:
			results = append(results, `{"create":{"status":429,"error":{"type":"es_rejected_execution_exception"}}}`)
		case id != "" && x.ids[id]:
			results = append(results, fmt.Sprintf(`{"create":{"_id":%q,"status":409,"error":{"type":"version_conflict_engine_exception"}}}`, id))
		default:
			x.ids[id], x.bodies = true, append(x.bodies, []byte(document.Message))
			results = append(results, fmt.Sprintf(`{"create":{"_id":%q,"status":201}}`, id))
		}
	}
	if x.dice.IntN(50) == 0 {
		panic(http.ErrAbortHandler)
	}
	fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(results, ","))
}

func (x *index) keys() string {
	return "type = elasticsearch\nindex = logs\nexactlyOnce = true\nendpoint = " + x.url
}

func (*index) endRun(int) {}

func (x *index) news() (bodies [][]byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	bodies, x.followed = slices.Clone(x.bodies[x.followed:]), len(x.bodies)
	return bodies
}

// deliveries has all runs as one, with nothing in progress: not even a power cut may repeat a document.
func (x *index) deliveries() []delivery {
	x.mu.Lock()
	defer x.mu.Unlock()
	return []delivery{{sink: "the index", committed: len(x.bodies), parts: []part{{name: "the index", bodies: x.bodies}}}}
}
