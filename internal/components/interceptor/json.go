package interceptor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
)

type jsonOptions struct {
	Invalid  string   `key:"invalid" default:"drop" oneof:"drop keep" help:"What becomes of an event that is not JSON or lacks a required path. One that is kept passes unchanged, except that remove applies if it is JSON."`
	Required []string `key:"required" help:"Paths that must be there, and not null."`
	headerOptions
	editOptions
}

// JSON is the json interceptor.
var JSON = flume.Define(flume.Info{
	Name: "json", Parallel: true,
	Help: "Drops events whose body is not JSON, copies fields and the event's own time into headers, and removes, renames and sets fields. " +
		"A field is named by its path, such as user.id or items.0.price. What is not edited keeps its bytes.",
}, func(o jsonOptions, env *flume.Env) (flume.Interceptor, error) {
	edits, err := newJSONEdits(o.editOptions, env.Config)
	if err != nil {
		return nil, err
	}
	return &jsonInterceptor{
		keepInvalid: o.Invalid == "keep", required: o.Required, copier: newHeaderCopier(o.headerOptions, env), edits: edits, log: namedLog(env),
		paths:   newJSONPaths(slices.Concat(o.Required, slices.Sorted(maps.Values(o.Headers)), []string{o.Timestamp})),
		invalid: env.Metrics.Counter("InvalidJsonCount", "Events that a json interceptor found invalid, whether dropped or kept."),
	}, nil
})

type jsonInterceptor struct {
	flume.Stateless
	keepInvalid bool
	required    []string
	paths       *jsonPaths
	copier      *headerCopier
	edits       jsonEdits
	invalid     *atomic.Int64
	log         *zap.Logger
}

func (j *jsonInterceptor) Intercept(_ context.Context, batch *flume.Batch) error {
	var invalid int64
	var reason error
	headers := make(flume.Headers, 0, usualHeaders)
	editor := jsonEditors.borrow()
	defer jsonEditors.giveBack(editor, largestBody(batch))
	body := j.paths.newBody(editor.outline[:])
	failed := retain(batch, func(e *flume.Event) (bool, error) {
		text := strings.TrimPrefix(nocopy.String(e.Body), jsontext.ByteOrderMark)
		if !body.load(text) {
			invalid, reason = invalid+1, errNotJSON
			return j.keepInvalid, nil
		}
		if err := j.checkRequired(&body); err != nil {
			invalid, reason = invalid+1, err
			if !j.keepInvalid {
				return false, nil
			}
			return true, editor.apply(j.edits.removals, batch, e, &body)
		}
		found, timeErr := j.copier.appendHeaders(headers, batch, body.textAt)
		setHeaders(batch, e, found)
		return true, cmp.Or(editor.apply(j.edits.all, batch, e, &body), timeErr)
	})
	j.invalid.Add(invalid)
	if invalid > 0 && !j.keepInvalid {
		j.log.Warn("dropped events with invalid JSON", zap.Int64("events", invalid), zap.Error(reason))
	}
	return failed
}

var errNotJSON = errors.New("the body is not JSON")

func (j *jsonInterceptor) checkRequired(body *jsonBody) error {
	for _, path := range j.required {
		if _, ok := body.textAt(path); !ok {
			return fmt.Errorf("the required path %s is missing or null", path)
		}
	}
	return nil
}
