package object

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"flume-agent/internal/observe/secret"
)

// errMayNot says that the credentials are good, but that the store does not allow or offer a request.
var errMayNot = errors.New("not allowed")

const noCredentials = "cannot get credentials: "

// failure is a request's error. It leaves the library's error behind, since that may quote a URL with a token.
type failure struct {
	message string
	kind    error
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.kind }

// refusal is a store's answer to a request that it did not carry out.
type refusal struct {
	status        int
	code, message string
}

func (r refusal) String() string {
	text := strings.TrimSpace(fmt.Sprintf("%d %s", r.status, http.StatusText(r.status)))
	if r.code != "" && r.code != strings.ReplaceAll(http.StatusText(r.status), " ", "") {
		text += ", " + r.code
	}
	if r.message != "" && r.message != http.StatusText(r.status) {
		text += ": " + r.message
	}
	return text
}

// kind goes by the status alone.
func (r refusal) kind() error {
	if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
		return fs.ErrPermission
	}
	return nil
}

// isPassing reports an outage or throttling.
func (r refusal) isPassing() bool {
	return r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests || r.code == "Throttling"
}

// newFailure makes one line of a message, without the secrets.
func newFailure(secrets secret.List, message string, kind error) error {
	const longest = 600
	return &failure{fmt.Sprintf("%.*s", longest, strings.Join(strings.Fields(secrets.Redact(message)), " ")), kind}
}

// unanswered is the failure of a request that the store did not answer.
func unanswered(ctx context.Context, secrets secret.List, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if own, ok := errors.AsType[*failure](err); ok {
		return newFailure(secrets, own.message, own.kind)
	}
	return newFailure(secrets, causeOf(err), nil)
}

// causeOf leaves out what the libraries put before the reason for which a request could not be sent.
func causeOf(err error) string {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Sprintf("cannot reach %s: %v", hostIn(quoting.URL), quoting.Err)
	}
	return err.Error()
}

// hostIn takes the host of a URL, or a host.
func hostIn(location string) string {
	if parsed, err := url.Parse(location); err == nil && parsed.Host != "" {
		return parsed.Host
	}
	return location
}
