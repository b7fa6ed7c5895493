package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/observe/mend"
)

// Errors of a call.
var (
	errTooOld = errors.New("the agent is of an earlier release, whose channels can be reached only when it is stopped")
	errGone   = errors.New("the agent has gone, or does not answer")
)

const (
	// introductionTimeout is how long an agent has to say who it is.
	introductionTimeout = 5 * time.Second
	// lastWords is how long an agent has to end a call that is given up.
	lastWords = 3 * time.Second
)

// Running is an agent that answers on its socket.
type Running struct {
	Socket string
	identity
}

// Ask has the agent at socket introduce itself.
func Ask(ctx context.Context, socket string) (agent Running, err error) {
	ctx, cancel := context.WithTimeout(ctx, introductionTimeout)
	defer cancel()
	agent.Socket = socket
	agent.identity, err = call(ctx, socket, "/agent", request{}, func(identity) error { return nil })
	return agent, err
}

// AskAll returns the running agents, of that name unless it is empty. Its error names those that do not answer.
func AskAll(ctx context.Context, system flume.System, name string) (agents []Running, silent error) {
	folders := []string{serviceFolder}
	if own, err := ownFolder(system); err == nil {
		folders = slices.Compact(append(folders, filepath.Clean(own)))
	}
	for _, folder := range folders {
		for _, socket := range liveSockets(folder) {
			if !mayBelongTo(socket, name) {
				continue
			}
			switch agent, err := Ask(ctx, socket); {
			case err == nil && (name == "" || agent.Name == name):
				agents = append(agents, agent)
			case err != nil && !errors.Is(err, errTooOld):
				silent = errors.Join(silent, err)
			}
		}
	}
	return agents, silent
}

// Inspect is mend.Agent's.
func (a Running) Inspect(ctx context.Context, channel string) (mend.Summary, error) {
	return call(ctx, a.Socket, "/channel/inspect", request{Channel: channel}, func(mend.Summary) error { return nil })
}

// Dump is mend.Agent's.
func (a Running) Dump(ctx context.Context, channel string, visit func(mend.Page) error) error {
	_, err := call(ctx, a.Socket, "/channel/dump", request{Channel: channel}, visit)
	return err
}

// Replay is a mend.Replayer.
func (a Running) Replay(ctx context.Context, order mend.Order, report func(mend.Progress)) (mend.Progress, error) {
	var latest mend.Progress
	last, err := call(ctx, a.Socket, "/channel/replay", request{Order: order}, func(p mend.Progress) error {
		latest = p
		report(p)
		return nil
	})
	if errors.Is(err, errGone) {
		latest.Incomplete = err.Error() + ", and may have moved more than it had reported"
		return latest, nil
	}
	return last, err
}

// call passes each value of the answer to visit, and returns the last. When ctx
// ends it closes only its own half of the connection, so the agent stops and still answers.
func call[T any](ctx context.Context, socket, path string, r request, visit func(T) error) (last T, _ error) {
	query, _ := json.Marshal(r) // It holds only strings and numbers.
	post, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://agent"+path+"?"+url.Values{"request": {string(query)}}.Encode(), nil)
	conn, err := viaFolder(socket, func(network, address string) (*net.UnixConn, error) {
		return net.DialUnix(network, nil, &net.UnixAddr{Name: address})
	})
	if err != nil {
		return last, fmt.Errorf("%s: %w", socket, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _, _ = conn.CloseWrite(), conn.SetDeadline(time.Now().Add(lastWords)) })()
	gone := fmt.Errorf("%s: %w", socket, errGone)
	if post.Write(conn) != nil {
		return last, gone
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), post) //nolint:bodyclose // Closing it would read it to its end.
	if err != nil {
		return last, gone
	}
	if response.StatusCode != http.StatusOK {
		return last, fmt.Errorf("%s: %w", socket, errTooOld)
	}
	for decoder := json.NewDecoder(response.Body); ; {
		var m message[T]
		switch err := decoder.Decode(&m); {
		case err != nil:
			return last, gone
		case m.Error != "":
			return last, errors.New(m.Error)
		case m.End:
			return m.Value, nil
		}
		if err := visit(m.Value); err != nil {
			return last, err
		}
	}
}
