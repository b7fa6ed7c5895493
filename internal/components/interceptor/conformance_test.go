package interceptor_test

import (
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/interceptor"
)

func TestConformance(t *testing.T) {
	events := append(flumetest.Samples("host", "a", "timestamp", "1"), flumetest.Event(`{"level": "warn", "at": 1700000000000}`), flumetest.Event("42"))
	for _, c := range []struct {
		spec flume.Spec[flume.Interceptor]
		keys string
	}{
		{interceptor.Timestamp, ""},
		{interceptor.Host, ""},
		{interceptor.Static, "key = host\npreserveExisting = false"},
		{interceptor.UUID, ""},
		{interceptor.RemoveHeader, "withName = host\nmatching = s.*"},
		{interceptor.RegexFilter, "regex = twice\nexcludeEvents = true"},
		{interceptor.RegexExtractor, "regex = ([a-z]+)\nserializers = s1\nserializers.s1.name = host"},
		{interceptor.SearchReplace, "searchPattern = [aeiou]\nreplaceString = <$0>"},
		{interceptor.SearchReplace, "searchPattern = [aeiou]\ncharset = ISO-8859-1"},
		{interceptor.JSON, "headers.level = level\ntimestamp = at"},
		{interceptor.JSON, "headers.quote = quote\ninvalid = keep"},
		{interceptor.JSON, "remove = at\nrename.level = log.level\nset.host = %{host}"},
		{interceptor.Parse, "format = regex\nregex = (?<word>[a-z]+)\nheaders.host = word"},
		{interceptor.Expr, "keep = body != 'twice'\nheaders.host = upper(body)\nbody = body + '!'"},
		{interceptor.Expr, "headers.next = int(body) + 1"},
		{interceptor.Redact, "detect = email card ip\nregex.word = [a-z]{4}\nheaders = *"},
		{interceptor.Sample, "rate = 2\nkeyPath = level\nmissing = keep"},
	} {
		t.Run(c.spec.Name, func(t *testing.T) { flumetest.TestInterceptor(t, flumetest.NewRig(t, c.keys), c.spec, events) })
	}
}
