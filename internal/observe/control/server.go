package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"path/filepath"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/observe/overview"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/routine"
)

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
	path := filepath.Join(folder, socketName(topology().Agent))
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
