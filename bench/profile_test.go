//go:build interop

package bench

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"flume-agent/internal/java/javaregex/regextest"
	"flume-agent/internal/observe/control"
	"flume-agent/test/rig"
)

var profileDir = flag.String("profiles", "", "have BenchmarkProfile save CPU profiles in this `folder`")

// BenchmarkProfile gathers the profiles that make pgo merges. Each covers up to two seconds of one workload.
func BenchmarkProfile(b *testing.B) {
	if *profileDir == "" {
		b.Skip("it needs -profiles")
	}
	const lines = 3_000_000
	parse := func(keys string) func(*site) {
		return tailThrough("interceptors = p\n"+rig.Keys("interceptors.p", "type = parse\n"+keys), memory)
	}
	others := []workload{
		{"access", accessLog, lines, parse("format = access")},
		{"regex", accessLog, lines, parse(regextest.AccessKeys())},
		{"cri", criLine, lines, tailThrough("format = container", memory)},
		{"docker", dockerLine, lines, tailThrough("format = container", memory)},
		{"otlp", accessLog, lines, otlpHop},
		{"parquet", requestLine(1), lines, func(s *site) { s.start(rig.Flow(s.taildir(1000), memory, parquetSink(s, 1, lines/10))) }},
	}
	for _, w := range slices.Concat(headline, everyday, others) {
		b.Run(w.name, func(b *testing.B) {
			in, s := writeInput(b, w.line, 0, w.lines), newSite(b, false)
			defer s.close()
			w.start(s)
			release := s.feeder(in)
			var profiling sync.WaitGroup
			for i, socket := range s.controlSockets() {
				profiling.Go(func() {
					if err := saveProfile(b.Context(), socket, filepath.Join(*profileDir, fmt.Sprint(w.name, i, ".pprof"))); err != nil {
						b.Error(err)
					}
				})
			}
			release()
			profiling.Wait()
		})
	}
}

func (s *site) controlSockets() (sockets []string) {
	for _, home := range s.homes {
		rig.Eventually(s, "the agent's socket", func() bool {
			found, _ := filepath.Glob(home + "/.flume/run/*.sock")
			sockets = append(sockets, found...)
			return found != nil
		})
	}
	return sockets
}

func saveProfile(ctx context.Context, socket, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://agent/debug/pprof/profile?seconds=2", nil)
	if err != nil {
		return err
	}
	response, err := control.Client(socket).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	return errors.Join(err, os.WriteFile(path, profile, 0o600))
}
