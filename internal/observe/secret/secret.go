// Package secret keeps secrets out of what the agent shows.
package secret

import (
	"strings"

	"flume-agent/flume"
)

// List is secret values that may be part of any option, and so of any message.
type List []string

// Redact hides the secrets in text.
func (secrets List) Redact(text string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, flume.Secret(secret).String())
	}
	return text
}

// RedactError returns err with the secrets hidden in its message.
func (secrets List) RedactError(err error) error {
	return redactedError{secrets.Redact(err.Error()), err}
}

type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }
