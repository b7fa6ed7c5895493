package httpclient

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"flume-agent/flume"
)

// loopbackHosts is what Java adds to http.nonProxyHosts, unless that is set to nothing.
const loopbackHosts = "localhost|127.*|[::1]|0.0.0.0|[::0]"

var (
	errNotHost   = errors.New("must be a bare host name or address, without a scheme, user or port")
	errSeparator = errors.New("takes only | between its patterns, with no spaces or quotes")
)

// Proxies is the system properties that choose a proxy, read as Java reads them.
type Proxies flume.System

// For is an http.Transport's Proxy. Where the properties name no proxy for a scheme, HTTP_PROXY and its like apply.
func (p Proxies) For(request *http.Request) (*url.URL, error) {
	if p.exempts(request.URL.Hostname()) {
		return nil, nil //nolint:nilnil // To a transport, that is a direct connection.
	}
	if prefix, ok := p.prefix(request.URL.Scheme); ok {
		return p.address(request.URL.Scheme, prefix)
	}
	return http.ProxyFromEnvironment(request)
}

// Problems returns what is wrong with the properties, each against its name.
func (p Proxies) Problems() (problems []flume.KeyError) {
	for _, prefix := range []string{"http.proxy", "https.proxy", "proxy"} {
		if _, err := p.host(prefix); err != nil {
			problems = append(problems, flume.KeyError{Key: prefix + "Host", Err: err})
		}
		if key := prefix + "Port"; p[key] != "" && p.port(prefix) == 0 {
			problems = append(problems, flume.KeyError{Key: key, Err: fmt.Errorf("%q is not a port, so the default is used", p[key])})
		}
	}
	if strings.ContainsAny(p["http.nonProxyHosts"], `,; "'`) {
		problems = append(problems, flume.KeyError{Key: "http.nonProxyHosts", Err: errSeparator})
	}
	return problems
}

// prefix returns how the names of a scheme's properties begin. The bare "proxy" is an old form that serves both schemes.
func (p Proxies) prefix(scheme string) (string, bool) {
	for _, prefix := range []string{scheme + ".proxy", "proxy"} {
		if p[prefix+"Host"] != "" {
			return prefix, true
		}
	}
	return "", false
}

func (p Proxies) address(scheme, prefix string) (*url.URL, error) {
	host, err := p.host(prefix)
	if err != nil {
		return nil, fmt.Errorf("-D%sHost %w", prefix, err)
	}
	standard := 80
	if scheme == "https" {
		standard = 443
	}
	port := cmp.Or(p.port(prefix), p.port(scheme+".proxy"), p.port("proxy"), standard)
	proxy := &url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(port))}
	if user := p[prefix+"User"]; user != "" {
		proxy.User = url.UserPassword(user, p[prefix+"Password"])
	}
	return proxy, nil
}

func (p Proxies) host(prefix string) (string, error) {
	host := strings.Trim(strings.TrimSpace(p[prefix+"Host"]), "[]")
	if _, notAddress := netip.ParseAddr(host); notAddress != nil && strings.ContainsAny(host, ":/@") {
		return "", errNotHost
	}
	return host, nil
}

// port returns 0 for one that is unset or malformed.
func (p Proxies) port(prefix string) int {
	port, err := strconv.ParseUint(strings.TrimSpace(p[prefix+"Port"]), 0, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

func (p Proxies) exempts(host string) bool {
	patterns, isSet := p["http.nonProxyHosts"]
	if !isSet || patterns != "" {
		patterns += "|" + loopbackHosts
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return slices.ContainsFunc(strings.Split(strings.ToLower(patterns), "|"), func(pattern string) bool {
		return matchesHost(pattern, strings.ToLower(host))
	})
}

// matchesHost takes a * for a wildcard only at either end of the pattern.
func matchesHost(pattern, host string) bool {
	text, anyStart := strings.CutPrefix(pattern, "*")
	text, anyEnd := strings.CutSuffix(text, "*")
	switch {
	case anyStart && anyEnd:
		return strings.Contains(host, text)
	case anyStart:
		return strings.HasSuffix(host, text)
	case anyEnd:
		return strings.HasPrefix(host, text)
	default:
		return host == text
	}
}
