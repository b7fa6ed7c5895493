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

	"flume-agent/flume"
	"flume-agent/internal/observe/overview"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/observe/tap"
	"flume-agent/internal/routine"
)

// MaxRate is the most samples a second that a tap gets.
const MaxRate = 1000

// Serve listens on AGENT.PID.sock, in a folder that only this user can enter.
func Serve(system flume.System, topology func() *status.Topology, report func() overview.Report, channels Channels) (stop func(), err error) {
	folder, err := ownFolder(system)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.Chmod(folder, 0o700)); err != nil {
		return nil, err
	}
	liveSockets(folder)
	path := filepath.Join(folder, fmt.Sprintf("%s.%d.sock", url.PathEscape(topology().Agent), os.Getpid()))
	listener, err := viaFolder(path, func(network, address string) (*net.UnixListener, error) {
		return net.ListenUnix(network, &net.UnixAddr{Name: address})
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	listener.SetUnlinkOnClose(false)
	_ = os.Chmod(path, 0o600) // The folder is what keeps others out.

	mux := http.NewServeMux()
	mux.HandleFunc("GET /tap", func(w http.ResponseWriter, r *http.Request) { serveTap(w, r, topology) })
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(report()) // It fails only when the client has gone.
	})
	channels.route(mux, topology().Agent)
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	new(routine.Group).Go(func() { _ = server.Serve(listener) }) // It retries a failed accept, and ends only by Close.
	return func() {
		_ = os.Remove(path)
		_ = server.Close()
	}, nil
}

// serveTap streams samples, one JSON object to a line, until the client goes or a reload removes the component.
func serveTap(w http.ResponseWriter, r *http.Request, topology func() *status.Topology) {
	name := r.FormValue("component")
	rate, err := strconv.Atoi(r.FormValue("rate"))
	if err != nil || rate < 1 || rate > MaxRate {
		http.Error(w, fmt.Sprintf("the rate must be from 1 to %d", MaxRate), http.StatusBadRequest)
		return
	}
	point, err := findPoint(topology(), name)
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
			if current, _ := findPoint(topology(), name); current != point {
				return
			}
		case <-r.Context().Done():
			return
		}
	}
}

// findPoint takes a name, or SINK.name for a sink that shares its name with a source.
func findPoint(topology *status.Topology, name string) (*tap.Point, error) {
	var names []string
	for _, c := range topology.Components {
		if c.Kind == status.Channel {
			continue
		}
		names = append(names, c.Name)
		if name == c.Name || name == string(c.Kind)+"."+c.Name {
			return &c.Tap, nil
		}
	}
	return nil, fmt.Errorf("agent %s has no source or sink %q; it has %v", topology.Agent, name, names)
}
