// Package control serves what only the agent's own user may see, event contents
// and profiles, on a Unix socket. It is also the client of that socket.
package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"flume-agent/flume"
)

// serviceFolder is the RuntimeDirectory of the systemd unit.
const serviceFolder = "/run/flume-agent"

// ownFolder returns where this process, as an agent, keeps its socket.
func ownFolder(system flume.System) (string, error) {
	if folders := filepath.SplitList(os.Getenv("RUNTIME_DIRECTORY")); len(folders) > 0 {
		return folders[0], nil
	}
	home, err := system.Home()
	return filepath.Join(home, ".flume", "run"), err
}

func socketName(agent string) string {
	return fmt.Sprintf("%s.%d.sock", url.PathEscape(agent), os.Getpid())
}

// mayBelongTo reports whether a socket has a name that the agent would give it. An empty agent stands for any.
func mayBelongTo(socket, agent string) bool {
	return agent == "" || strings.HasPrefix(filepath.Base(socket), url.PathEscape(agent)+".")
}

// viaFolder calls use with another name for path, since a socket's address is at most 107 bytes long.
func viaFolder[T any](path string, use func(network, address string) (T, error)) (result T, err error) {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return result, err
	}
	defer folder.Close()
	return use("unix", fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path)))
}

// liveSockets returns the sockets in folder that an agent listens on, and removes those of killed agents.
func liveSockets(folder string) []string {
	var live []string
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Type() != os.ModeSocket || !strings.HasSuffix(entry.Name(), ".sock") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		if conn, err := viaFolder(path, net.Dial); err == nil {
			live = append(live, path)
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
	return live
}

// Client returns a client whose requests go to the socket, whatever their host.
func Client(socket string) *http.Client {
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return viaFolder(socket, net.Dial)
	}}}
}

// Find returns the socket of the one running agent, of that name unless it is empty.
func Find(system flume.System, name string) (string, error) {
	folder, err := ownFolder(system)
	if err != nil {
		return "", err
	}
	sockets := liveSockets(folder)
	if len(sockets) == 0 {
		sockets = liveSockets(serviceFolder)
	}
	sockets = slices.DeleteFunc(sockets, func(path string) bool { return !mayBelongTo(path, name) })
	switch len(sockets) {
	case 0:
		return "", fmt.Errorf("found no such agent in %s or %s; run this as the agent's user, or give --socket", folder, serviceFolder)
	case 1:
		return sockets[0], nil
	default:
		return "", fmt.Errorf("several agents run; choose one with -n or --socket: %s", strings.Join(sockets, ", "))
	}
}
