package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"flume-agent/test/rig"
)

// TestHTTPRecipes posts the bodies of each recipe in docs/http.md to an agent, and compares the request that comes out.
func TestHTTPRecipes(t *testing.T) {
	t.Setenv("CLICKHOUSE_PASSWORD", "secret")
	t.Setenv("DD_API_KEY", "secret")
	eachRecipe(t, recipesOf(t, "http.md"), "###", runHTTPRecipe)
}

func runHTTPRecipe(t *testing.T, recipe string) {
	want := strings.TrimSpace(codeBlock(t, recipe, "http"))
	var got atomic.Pointer[string]
	backEnd := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		got.Store(new(showRequest(r, want)))
	}))
	defer backEnd.Close()

	home, port := t.TempDir(), rig.FreePort(t)
	keys := regexp.MustCompile(`https?://[^/]+`).ReplaceAllString(codeBlock(t, recipe, "properties"), backEnd.URL)
	agent := rig.Start(t, home, rig.Flow(rig.Listen("http", port)+"handler = lines", "type = memory", "")+keys)
	if output, code := rig.Run(t, home, "check", "--strict", "-f", rig.ConfPath(home)); code != 0 {
		t.Errorf("check says:\n%s", output)
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+rig.Address(port), strings.NewReader(codeBlock(t, recipe, "text")))
	rig.Must(t, err)
	response, err := http.DefaultClient.Do(request)
	rig.Must(t, err)
	rig.Must(t, response.Body.Close())
	agent.Await("a request", func() bool { return got.Load() != nil })
	agent.Stop()
	if *got.Load() != want {
		t.Errorf("got\n%s\nwant\n%s", *got.Load(), want)
	}
}

// showRequest prints a gzipped request as the page does, with the headers that model has.
func showRequest(r *http.Request, model string) string {
	var text strings.Builder
	fmt.Fprintln(&text, r.Method, r.RequestURI)
	for _, header := range regexp.MustCompile(`(?m)^([\w-]+): `).FindAllStringSubmatch(model, -1) {
		fmt.Fprintln(&text, header[1]+":", r.Header.Get(header[1]))
	}
	fmt.Fprintln(&text)
	body, err := gzip.NewReader(r.Body)
	if err == nil {
		_, err = io.Copy(&text, body)
	}
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(text.String())
}
