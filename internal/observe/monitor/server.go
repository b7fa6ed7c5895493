package monitor

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/logging"
	"flume-agent/internal/routine"
)

// DefaultPort is Flume's.
const DefaultPort = "41414"

// Serve starts the server that the flume.monitoring properties ask for, if any.
func (m *Monitor) Serve(system flume.System, log *zap.Logger) (stop func(), err error) {
	switch kind := system["flume.monitoring.type"]; strings.ToLower(kind) {
	case "":
		return func() {}, nil
	case "http", "org.apache.flume.instrumentation.http.httpmetricsserver":
	default:
		log.Warn("no metrics are reported: flume.monitoring.type can only be http", zap.String("type", kind))
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(system["flume.monitoring.bind"], cmp.Or(system["flume.monitoring.port"], DefaultPort)))
	if err != nil {
		return nil, fmt.Errorf("monitoring cannot start on flume.monitoring.bind and flume.monitoring.port: %w", err)
	}
	errorLog, _ := zap.NewStdLogAt(logging.Throttle(log), zap.WarnLevel) // The level is a valid one.
	server := &http.Server{
		Handler: m.Handler(), ErrorLog: errorLog, MaxHeaderBytes: 16 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	new(routine.Group).Go(func() { _ = server.Serve(listener) }) // It retries a failed accept, and ends only by Close.
	log.Info("monitoring", zap.Stringer("address", listener.Addr()))
	return func() { _ = server.Close() }, nil
}

//go:embed page
var embedded embed.FS

// Handler returns every route of the monitoring port.
func (m *Monitor) Handler() http.Handler {
	page, _ := fs.Sub(embedded, "page") // The name is a valid one.
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	mux.HandleFunc("GET /status", serveJSON(m.Report))
	mux.HandleFunc("GET /metrics", serveJSON(m.flumeMetrics))
	mux.Handle("GET /metrics/prometheus", m.prometheusHandler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		m.Probe()
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := m.readiness(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func serveJSON[T any](value func() T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json;charset=utf-8")
		_ = json.NewEncoder(w).Encode(value()) // It fails only when the client has gone.
	}
}
