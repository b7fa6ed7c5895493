package httpclient

import (
	"errors"
	"net/url"
)

// URL is an http or https address, for use as an option. It prints as its
// scheme and host alone, since services put tokens in every other part.
type URL struct{ url url.URL }

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(string(text))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		// The parser's own message would quote the text.
		return errors.New("is not a URL of the form http://host:port/path or https://host:port/path")
	}
	u.url = *parsed
	return nil
}

func (u URL) String() string { return u.url.Scheme + "://" + u.url.Host }

func (u URL) isHTTPS() bool { return u.url.Scheme == "https" }

// Path returns the path, which may be empty.
func (u URL) Path() string { return u.url.Path }

// JoinPath returns the address with elements added to its path.
func (u URL) JoinPath(elements ...string) URL { return URL{*u.url.JoinPath(elements...)} }

// OrPath returns the address, with path if it has none of its own.
func (u URL) OrPath(path string) URL {
	if u.Path() == "" || u.Path() == "/" {
		return u.JoinPath(path)
	}
	return u
}
