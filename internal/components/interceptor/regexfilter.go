package interceptor

import (
	"flume-agent/internal/compat/javaregex"
	"flume-agent/internal/components"
	"flume-agent/internal/event"
)

type regexFilterOptions struct {
	Regex   *javaregex.Pattern `key:"regex" default:".*" help:"What to look for, anywhere in the body."`
	Exclude bool               `key:"excludeEvents" default:"false" help:"Drop the events in which it is found, and keep the others."`
}

// RegexFilter is the regex_filter interceptor.
var RegexFilter = components.Define(components.Info{
	Name: "regex_filter", Aliases: builderClass("RegexFilteringInterceptor"),
	Help: "Keeps the events in whose body a regex is found, and drops the others.",
}, func(o regexFilterOptions, env *components.Env) (components.Interceptor, error) {
	return &filter{o, newFailures(env)}, nil
})

type filter struct {
	regexFilterOptions
	failures failures
}

func (f *filter) Intercept(batch *event.Batch) {
	matcher := f.Regex.Matcher()
	defer matcher.Release()
	retain(batch, func(e *event.Event) bool {
		found, err := matcher.Find(e.Body)
		if err != nil {
			f.failures.report(err)
		}
		return found != f.Exclude || err != nil
	})
}
