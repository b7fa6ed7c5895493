package interceptor

import (
	"slices"

	"flume-agent/internal/compat/javaregex"
	"flume-agent/internal/components"
	"flume-agent/internal/config"
	"flume-agent/internal/event"
)

type removeHeaderOptions struct {
	Name      string             `key:"withName" help:"One header to remove."`
	List      string             `key:"fromList" help:"Several headers to remove."`
	Separator *javaregex.Pattern `key:"fromListSeparator" default:"\\s*,\\s*" help:"A regex for what separates the names in fromList."`
	Matching  *javaregex.Pattern `key:"matching" help:"Remove the headers whose whole name matches this regex."`
}

// RemoveHeader is the remove_header interceptor.
var RemoveHeader = components.Define(components.Info{
	Name: "remove_header", Aliases: builderClass("RemoveHeaderInterceptor"),
	Help: "Removes headers by name, from a list, or by a regex.",
}, func(o removeHeaderOptions, _ *components.Env) (components.Interceptor, error) {
	r := &remover{matching: o.Matching}
	if o.List != "" {
		var err error
		if r.names, err = o.Separator.Split(o.List); err != nil {
			return nil, config.Invalidf("fromListSeparator", "%w", err)
		}
	}
	if o.Name != "" {
		r.names = append(r.names, o.Name)
	}
	return r, nil
})

type remover struct {
	names    []string
	matching *javaregex.Pattern
}

func (r *remover) Intercept(batch *event.Batch) {
	unwanted := func(h event.Header) bool { return r.Overwrites(h.Key) }
	var before, after event.Headers
	for i := range batch.Events {
		e := &batch.Events[i]
		// Neighbours mostly have the same headers, and then share the result.
		if !slices.Equal(e.Headers, before) {
			before, after = e.Headers, e.Headers
			if slices.ContainsFunc(before, unwanted) {
				after = slices.DeleteFunc(append(batch.NewHeaders(len(before)), before...), unwanted)
			}
		}
		e.Headers = after
	}
}

// Overwrites reports whether the header is removed.
func (r *remover) Overwrites(header string) bool {
	return slices.Contains(r.names, header) || r.matching != nil && r.matching.MatchesString(header)
}
