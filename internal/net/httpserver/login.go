package httpserver

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"flume-agent/flume"
)

// Login is the keys that say who may send. An empty variable must not leave the port open, so none may be blank.
type Login struct {
	Username string       `key:"username" nonblank:"true" help:"With password, the login that every request must give by basic authentication."`
	Password flume.Secret `key:"password" nonblank:"true" help:"The password that goes with username."`
	Token    flume.Secret `key:"token" nonblank:"true" help:"In place of username and password, what every request must give as Authorization: Bearer."`
}

const basic, bearer = "Basic", "Bearer"

var (
	errWrongLogin = errors.New("the login is wrong")
	errUnresolved = errors.New("refers to something that is not set, so anyone who has seen the config could log in")
)

// gate checks logins. The zero gate lets everyone in.
type gate struct {
	scheme string
	// Digests are compared, so that the time tells nothing even of the secret's length.
	digest   [sha256.Size]byte
	refusals *atomic.Int64
}

func (l Login) gate(env *flume.Env) (gate, error) {
	if err := l.review(); err != nil || l == (Login{}) {
		return gate{}, err
	}
	scheme, secret := bearer, string(l.Token)
	if l.Username != "" {
		scheme, secret = basic, l.Username+":"+string(l.Password)
	}
	refusals := env.Metrics.Counter("LoginFailCount", "Requests refused for a missing or wrong login.")
	return gate{scheme, sha256.Sum256([]byte(secret)), refusals}, nil
}

func (l Login) review() error {
	switch {
	case l.Token != "" && (l.Username != "" || l.Password != ""):
		return flume.Invalidf("token", "cannot be used together with username and password")
	case l.Username != "" && l.Password == "":
		return flume.Invalidf("username", "needs a password")
	case l.Password != "" && l.Username == "":
		return flume.Invalidf("password", "needs a username")
	case strings.Contains(l.Username, ":"):
		return flume.Invalidf("username", "cannot hold a colon in basic authentication")
	case !httpguts.ValidHeaderFieldValue(string(l.Token)):
		return flume.Invalidf("token", "holds a character that an HTTP header cannot")
	case isReference(l.Password):
		return &flume.KeyError{Key: "password", Err: errUnresolved}
	case isReference(l.Token):
		return &flume.KeyError{Key: "token", Err: errUnresolved}
	default:
		return nil
	}
}

func isReference(s flume.Secret) bool {
	return strings.HasPrefix(string(s), "${") && strings.HasSuffix(string(s), "}")
}

func (g gate) check(r *http.Request) error {
	if g.scheme == "" {
		return nil
	}
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, g.scheme) {
		return fmt.Errorf("the request lacks the header Authorization: %s", g.scheme)
	}
	if g.scheme == basic {
		username, password, _ := r.BasicAuth() // A malformed one is empty, and so wrong.
		given = username + ":" + password
	} else {
		given = strings.TrimLeft(given, " ")
	}
	if digest := sha256.Sum256([]byte(given)); subtle.ConstantTimeCompare(digest[:], g.digest[:]) == 0 {
		return errWrongLogin
	}
	return nil
}

func (g gate) challenge() string { return g.scheme + ` realm="flume-agent"` }
