package catalog

import "flume-agent/internal/components/interceptor"

func init() {
	table.Interceptors = append(table.Interceptors,
		interceptor.Timestamp, interceptor.Host, interceptor.Static, interceptor.UUID, interceptor.RemoveHeader,
		interceptor.RegexFilter, interceptor.RegexExtractor, interceptor.SearchReplace, interceptor.JSON, interceptor.Expr)
}
