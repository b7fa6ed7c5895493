package interceptor

import (
	"context"

	"flume-agent/flume"
	"flume-agent/internal/java/javaregex"
)

type regexFilterOptions struct {
	Regex   *javaregex.Pattern `key:"regex" default:".*" help:"What to look for, anywhere in the body."`
	Exclude bool               `key:"excludeEvents" default:"false" help:"Drop the events in which it is found, and keep the others."`
}

// RegexFilter is the regex_filter interceptor.
var RegexFilter = flume.Define(flume.Info{
	Name: "regex_filter", Aliases: builderClass("RegexFilteringInterceptor"), Parallel: true,
	Help: "Keeps the events in whose body a regex is found, and drops the others.",
}, func(o regexFilterOptions, _ *flume.Env) (flume.Interceptor, error) {
	return &filter{regexFilterOptions: o}, nil
})

type filter struct {
	flume.Stateless
	regexFilterOptions
}

func (f *filter) Intercept(_ context.Context, batch *flume.Batch) error {
	matcher := f.Regex.Matcher()
	defer matcher.Release()
	return retain(batch, func(e *flume.Event) (bool, error) {
		found, err := matcher.Find(e.Body)
		return found != f.Exclude, err
	})
}
