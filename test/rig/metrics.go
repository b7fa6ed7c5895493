package rig

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// Monitoring returns the flags that turn on monitoring at a port of loopback.
func Monitoring(port int) []string {
	return []string{"-Dflume.monitoring.type=http", "-Dflume.monitoring.bind=127.0.0.1", "-Dflume.monitoring.port=" + strconv.Itoa(port)}
}

// Get returns the status and body of a route at a port of loopback.
func Get(t testing.TB, port int, path string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+Address(port)+path, nil)
	Must(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Must(t, err)
	return response.StatusCode, string(body)
}

// Metric returns the first Prometheus sample whose line begins with prefix.
func Metric(t testing.TB, port int, prefix string) float64 {
	t.Helper()
	_, text := Get(t, port, "/metrics/prometheus")
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			Must(t, err)
			return value
		}
	}
	t.Fatalf("there is no metric %s in:\n%s", prefix, text)
	return 0
}
