package interceptor

import (
	"flume-agent/internal/compat/charset"
	"flume-agent/internal/compat/javaregex"
	"flume-agent/internal/components"
	"flume-agent/internal/config"
	"flume-agent/internal/event"
)

type searchReplaceOptions struct {
	Search  *javaregex.Pattern `key:"searchPattern" required:"true" help:"The regex whose matches are replaced."`
	Replace string             `key:"replaceString" help:"What replaces each match; $1 is its first group. Unset, matches are removed."`
	Charset charset.Charset    `key:"charset" default:"UTF-8" help:"The charset of the body."`
}

// SearchReplace is the search_replace interceptor.
var SearchReplace = components.Define(components.Info{
	Name: "search_replace", Aliases: builderClass("SearchAndReplaceInterceptor"),
	Help: "Replaces every match of a regex in the body.",
}, func(o searchReplaceOptions, env *components.Env) (components.Interceptor, error) {
	replacement, err := o.Search.Replacement(o.Replace)
	if err != nil {
		return nil, config.Invalidf("replaceString", "%w", err)
	}
	return &replacer{o.Search, replacement, o.Charset, newFailures(env)}, nil
})

type replacer struct {
	search      *javaregex.Pattern
	replacement javaregex.Replacement
	charset     charset.Charset
	failures    failures
}

func (r *replacer) Intercept(batch *event.Batch) {
	matcher := r.search.Matcher()
	defer matcher.Release()
	var scratch []byte
	for i := range batch.Events {
		e := &batch.Events[i]
		body, found, err := matcher.ReplaceAll(scratch[:0], r.charset.Decode(e.Body), r.replacement)
		if err != nil {
			r.failures.report(err)
		} else if found {
			e.Body, scratch = batch.Copy(r.charset.Encode(body)), body
		}
	}
}
