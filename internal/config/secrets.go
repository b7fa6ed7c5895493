package config

import "strings"

// Secret is an option that never prints. Convert it to a string to use it.
type Secret string

const redacted = "[secret]"

func (Secret) String() string { return redacted }

// GoString hides the value from %#v.
func (Secret) GoString() string { return redacted }

// Secrets is values that may be part of any option, and so of any message.
type Secrets []string

// Redact hides the secrets in text.
func (secrets Secrets) Redact(text string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	return text
}

// RedactError returns err with the secrets hidden in its message.
func (secrets Secrets) RedactError(err error) error {
	return redactedError{secrets.Redact(err.Error()), err}
}

type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }
