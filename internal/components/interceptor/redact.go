package interceptor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"flume-agent/flume"
	"flume-agent/internal/format/redaction"
	"flume-agent/internal/java/javaregex"
)

type redactOptions struct {
	Detect  []string                      `key:"detect" help:"The kinds of value to hide: any of email, card and ip."`
	Regexes map[string]*javaregex.Pattern `key:"regex.*" help:"A regex whose matches are replaced by this name in brackets."`
	Headers []string                      `key:"headers" help:"The headers whose values are covered as the body is, or * for all."`
	HashKey flume.Secret                  `key:"hashKey" help:"If set, a replacement also has a hash of the value under this key, so that equal values can be joined."`
}

// Redact is the redact interceptor.
var Redact = flume.Define(flume.Info{
	Name: "redact", OnError: "drop", Redacts: true, Parallel: true,
	Help: "Replaces email addresses, card numbers, IP addresses and the matches of regexes by a name such as [email], or by a keyed hash. " +
		"A JSON body stays valid. An event that it fails on is dropped, unless onError says otherwise.",
}, newMasker)

// minHashKey is the length below which a key can be guessed, and then every address or card with it.
const minHashKey = 16

func newMasker(o redactOptions, env *flume.Env) (flume.Interceptor, error) {
	rules := redaction.Rules{HashKey: []byte(o.HashKey)}
	kinds := map[string]*bool{"email": &rules.Email, "card": &rules.Card, "ip": &rules.IP}
	for _, kind := range o.Detect {
		if wanted, ok := kinds[strings.ToLower(kind)]; ok {
			*wanted = true
		} else {
			env.Config.Errorf("detect", "%q is not one of email, card and ip; separate them by spaces", kind)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Regexes)) {
		if strings.ContainsFunc(name, func(c rune) bool { return c == '"' || c == '\\' || c < ' ' }) {
			env.Config.Errorf("regex."+name, "a name cannot have a quote, a backslash or a control character")
		}
		rules.Regexes = append(rules.Regexes, redaction.Regex{Name: name, Pattern: o.Regexes[name]})
	}
	if len(o.Regexes) > redaction.MaxRegexes {
		env.Config.Errorf("regex", "there may be %d regexes at the most", redaction.MaxRegexes)
	}
	if len(o.Detect) == 0 && len(o.Regexes) == 0 {
		env.Config.Errorf("detect", "is not set, and neither is any regex.NAME, so nothing would be hidden")
	}
	if slices.ContainsFunc(o.Headers, func(name string) bool { return name != "*" && strings.ContainsAny(name, ",*") }) {
		env.Config.Errorf("headers", "takes whole names that are separated by spaces, or * alone")
	}
	if o.HashKey != "" && len(o.HashKey) < minHashKey {
		env.Config.Warnf("hashKey", "has fewer than %d bytes, so it may be guessed, and the values with it", minHashKey)
	}
	return &masker{
		headers: append(o.Headers, "flume.error"), allHeaders: slices.Contains(o.Headers, "*"),
		redactors: sync.Pool{New: func() any { return redaction.New(rules) }},
		hidden:    env.Metrics.Counter("RedactedValueCount", "Values that a redact interceptor replaced."),
	}, nil
}

type masker struct {
	flume.Stateless
	headers    []string
	allHeaders bool
	redactors  sync.Pool
	hidden     *atomic.Int64
}

func (m *masker) Intercept(_ context.Context, batch *flume.Batch) error {
	redactor, _ := m.redactors.Get().(*redaction.Redactor)
	// A redactor's buffers grow with the largest event, and the pool of a busy source would keep them for ever.
	const worthKeeping = 1 << 20
	reusable := !slices.ContainsFunc(batch.Events, func(e flume.Event) bool { return e.Bytes() > worthKeeping })
	// Neighbours mostly have the same headers, and then share the result.
	var before, after flume.Headers
	var inHeaders, hidden int
	failed := retain(batch, func(e *flume.Event) (bool, error) {
		if !slices.Equal(e.Headers, before) {
			headers, values, err := m.redactHeaders(redactor, batch, e.Headers)
			if err != nil {
				return false, err
			}
			before, after, inHeaders = e.Headers, headers, values
		}
		body, inBody, err := redactor.Redact(e.Body)
		if err != nil {
			return false, err
		} else if inBody > 0 {
			e.Body = batch.Copy(body)
		}
		e.Headers, hidden = after, hidden+inHeaders+inBody
		return true, nil
	})
	m.hidden.Add(int64(hidden))
	if reusable {
		m.redactors.Put(redactor)
	}
	return failed
}

func (m *masker) redactHeaders(redactor *redaction.Redactor, batch *flume.Batch, given flume.Headers) (headers flume.Headers, hidden int, _ error) {
	headers = given
	for i, h := range given {
		if !m.allHeaders && !slices.Contains(m.headers, h.Key) {
			continue
		}
		value, values, err := redactor.Redact(unsafe.Slice(unsafe.StringData(h.Value), len(h.Value)))
		if err != nil {
			return nil, 0, fmt.Errorf("in a header: %w", err)
		} else if values == 0 {
			continue
		}
		if hidden == 0 {
			headers = append(batch.NewHeaders(len(given)), given...)
		}
		headers[i].Value, hidden = batch.Text(value), hidden+values
	}
	return headers, hidden, nil
}
