package control

import (
	"encoding/json"
	"net/http"

	"flume-agent/internal/observe/mend"
)

// Channels is what the socket needs to serve an agent's channels.
type Channels struct {
	mend.Agent
	// Files is the absolute paths of the agent's config files, by which commands know it from others of its name.
	Files []string
}

// identity is how an agent introduces itself.
type identity struct {
	Name     string
	Files    []string
	Channels []mend.Channel
}

// message is a line of an answer. The last has End, so that an answer that is cut short shows.
type message[T any] struct {
	Value T
	End   bool   `json:",omitempty"`
	Error string `json:",omitempty"`
}

// request is the body of a call.
type request struct {
	Channel string
	Order   mend.Order
}

func (c Channels) route(mux *http.ServeMux, name string) {
	handle(mux, "/agent", func(*http.Request, request, func(identity) error) (identity, error) {
		return identity{name, c.Files, c.Channels()}, nil
	})
	handle(mux, "/channel/inspect", func(_ *http.Request, r request, _ func(mend.Summary) error) (mend.Summary, error) {
		return c.Inspect(r.Channel)
	})
	handle(mux, "/channel/dump", func(call *http.Request, r request, send func(mend.Page) error) (mend.Page, error) {
		return mend.Page{}, c.Dump(call.Context(), r.Channel, send)
	})
	handle(mux, "/channel/replay", func(call *http.Request, r request, send func(mend.Progress) error) (mend.Progress, error) {
		return mend.Follow(call.Context(), c.Replay, r.Order, func(p mend.Progress) { _ = send(p) }) // A client that has gone ends the context.
	})
}

// handle answers with what serve sends, and then with what it returns.
func handle[T any](mux *http.ServeMux, path string, serve func(*http.Request, request, func(T) error) (T, error)) {
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, call *http.Request) {
		var r request
		if err := json.Unmarshal([]byte(call.FormValue("request")), &r); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		encoder := json.NewEncoder(w)
		last, err := serve(call, r, func(value T) error {
			_ = encoder.Encode(message[T]{Value: value}) // The flush fails too.
			return http.NewResponseController(w).Flush()
		})
		end := message[T]{Value: last, End: true}
		if err != nil {
			end.Error = err.Error()
		}
		_ = encoder.Encode(end)
	})
}
