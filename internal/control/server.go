package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"flume-agent/internal/agent"
	"flume-agent/internal/config"
	"flume-agent/internal/tap"
)

// MaxRate is the most samples a second that a tap gets.
const MaxRate = 1000

// Serve listens on AGENT.PID.sock, in a folder that only this user can enter.
func Serve(system config.System, status func() *agent.Status) (stop func(), err error) {
	folder, err := ownFolder(system)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.Chmod(folder, 0o700)); err != nil {
		return nil, err
	}
	liveSockets(folder)
	path := filepath.Join(folder, fmt.Sprintf("%s.%d.sock", url.PathEscape(status().Agent), os.Getpid()))
	listener, err := viaFolder(path, func(network, address string) (*net.UnixListener, error) {
		return net.ListenUnix(network, &net.UnixAddr{Name: address})
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	listener.SetUnlinkOnClose(false)
	_ = os.Chmod(path, 0o600) // The folder is what keeps others out.

	mux := http.NewServeMux()
	mux.HandleFunc("GET /tap", func(w http.ResponseWriter, r *http.Request) { serveTap(w, r, status) })
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It retries a failed accept, and ends only by Close.
	return func() {
		_ = os.Remove(path)
		_ = server.Close()
	}, nil
}

// serveTap streams samples, one JSON object to a line, until the client goes or a reload removes the component.
func serveTap(w http.ResponseWriter, r *http.Request, status func() *agent.Status) {
	name := r.FormValue("component")
	rate, err := strconv.Atoi(r.FormValue("rate"))
	if err != nil || rate < 1 || rate > MaxRate {
		http.Error(w, fmt.Sprintf("the rate must be from 1 to %d", MaxRate), http.StatusBadRequest)
		return
	}
	point, err := findPoint(status(), name)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	samples, stop := point.Observe(rate)
	defer stop()
	encoder, out := json.NewEncoder(w), http.NewResponseController(w)
	for recheck := time.Tick(time.Second); out.Flush() == nil; {
		select {
		case sample := <-samples:
			_ = encoder.Encode(sample) // The next flush fails too.
		case <-recheck:
			if current, _ := findPoint(status(), name); current != point {
				return
			}
		case <-r.Context().Done():
			return
		}
	}
}

// findPoint takes a name, or SINK.name for a sink that shares its name with a source.
func findPoint(status *agent.Status, name string) (*tap.Point, error) {
	var names []string
	for _, c := range status.Components {
		if c.Kind == agent.Channel {
			continue
		}
		if names = append(names, c.Name); name == c.Name || name == string(c.Kind)+"."+c.Name {
			return c.Tap(), nil
		}
	}
	return nil, fmt.Errorf("agent %s has no source or sink %q; it has %v", status.Agent, name, names)
}
