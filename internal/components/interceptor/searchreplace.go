package interceptor

import (
	"context"

	"flume-agent/flume"
	"flume-agent/internal/java/charset"
	"flume-agent/internal/java/javaregex"
)

type searchReplaceOptions struct {
	Search  *javaregex.Pattern `key:"searchPattern" required:"true" help:"The regex whose matches are replaced."`
	Replace string             `key:"replaceString" help:"What replaces each match; $1 is its first group. Unset, matches are removed."`
	Charset charset.Charset    `key:"charset" default:"UTF-8" help:"The charset of the body."`
}

// SearchReplace is the search_replace interceptor.
var SearchReplace = flume.Define(flume.Info{
	Name: "search_replace", Aliases: builderClass("SearchAndReplaceInterceptor"), Parallel: true,
	Help: "Replaces every match of a regex in the body.",
}, func(o searchReplaceOptions, _ *flume.Env) (flume.Interceptor, error) {
	replacement, err := o.Search.Replacement(o.Replace)
	if err != nil {
		return nil, flume.Invalidf("replaceString", "%w", err)
	}
	return &replacer{search: o.Search, replacement: replacement, charset: o.Charset}, nil
})

type replacer struct {
	flume.Stateless
	search      *javaregex.Pattern
	replacement javaregex.Replacement
	charset     charset.Charset
}

func (r *replacer) Intercept(_ context.Context, batch *flume.Batch) error {
	matcher := r.search.Matcher()
	defer matcher.Release()
	var scratch []byte
	var failed flume.EventErrors
	for i := range batch.Events {
		e := &batch.Events[i]
		body, found, err := matcher.ReplaceAll(scratch[:0], r.charset.Decode(e.Body), r.replacement)
		if err != nil {
			failed = append(failed, flume.EventError{Index: i, Err: err})
		} else if found {
			e.Body, scratch = batch.Copy(r.charset.Encode(body)), body
		}
	}
	return failed.OrNil()
}
