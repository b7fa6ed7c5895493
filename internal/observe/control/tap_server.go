package control

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"flume-agent/internal/observe/status"
	"flume-agent/internal/observe/tap"
)

// MaxRate is the most samples a second that a tap gets.
const MaxRate = 1000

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
