package interceptor

import (
	"context"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/java/javaregex"
)

type removeHeaderOptions struct {
	Name      string             `key:"withName" help:"One header to remove."`
	List      string             `key:"fromList" help:"Several headers to remove."`
	Separator *javaregex.Pattern `key:"fromListSeparator" default:"\\s*,\\s*" help:"A regex for what separates the names in fromList."`
	Matching  *javaregex.Pattern `key:"matching" help:"Remove the headers whose whole name matches this regex."`
}

// RemoveHeader is the remove_header interceptor.
var RemoveHeader = flume.Define(flume.Info{
	Name: "remove_header", Aliases: builderClass("RemoveHeaderInterceptor"), Parallel: true,
	Help: "Removes headers by name, from a list, or by a regex.",
}, func(o removeHeaderOptions, env *flume.Env) (flume.Interceptor, error) {
	r, err := newRemover(o)
	if err != nil {
		return nil, err
	}
	env.ForgetOrigins(r.overwrites)
	return r, nil
})

// Removes reports whether a remove_header interceptor with these keys removes header.
func Removes(keys flume.Config, header string) bool {
	var o removeHeaderOptions
	if !keys.Decode(&o) {
		return false
	}
	r, err := newRemover(o)
	return err == nil && r.overwrites(header)
}

func newRemover(o removeHeaderOptions) (*remover, error) {
	r := &remover{matching: o.Matching}
	if o.List != "" {
		var err error
		r.names, err = o.Separator.Split(o.List)
		if err != nil {
			return nil, flume.Invalidf("fromListSeparator", "%w", err)
		}
	}
	if o.Name != "" {
		r.names = append(r.names, o.Name)
	}
	return r, nil
}

type remover struct {
	flume.Stateless
	names    []string
	matching *javaregex.Pattern
}

func (r *remover) Intercept(_ context.Context, batch *flume.Batch) error {
	unwanted := func(h flume.Header) bool { return r.overwrites(h.Key) }
	var before, after flume.Headers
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
	return nil
}

// overwrites reports whether the header is removed.
func (r *remover) overwrites(header string) bool {
	return slices.Contains(r.names, header) || r.matching != nil && r.matching.MatchesString(header)
}
