package httpclient

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"flume-agent/internal/observe/secret"
)

const (
	// maxQuote is how much of a server's message is shown.
	maxQuote = 500
	// shortestSecret spares values such as 1 or true, which are part of many messages.
	shortestSecret = 6
)

// Quote makes a server's message fit to show. Servers repeat the key that they did not like.
func (t *Target) Quote(message string) string {
	message = t.secrets.Redact(message)
	return strings.ToValidUTF8(message[:min(len(message), maxQuote)], "")
}

// secretsOf returns what the headers and the URL may hold of a login, the longest first.
func secretsOf(endpoint URL, header http.Header) (secrets secret.List) {
	for _, values := range header {
		// The key in "Bearer KEY" is as secret as the whole.
		if words := strings.Fields(values[0]); len(words) > 0 {
			secrets = append(secrets, strings.TrimSpace(values[0]), words[len(words)-1])
		}
	}
	if user := endpoint.url.User; user != nil {
		password, _ := user.Password()
		secrets = append(secrets, user.Username(), password, base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	secrets = append(secrets, endpoint.url.RawQuery)
	for _, values := range endpoint.url.Query() {
		secrets = append(secrets, values...)
	}
	secrets = append(secrets, strings.Split(endpoint.url.Path, "/")...)
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(secrets, func(s string) bool { return len(s) < shortestSecret })
}
