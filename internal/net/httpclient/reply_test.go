package httpclient

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for _, c := range []struct {
			value, date string
			want        time.Duration
		}{
			{"", "", 0},
			{"soon", "", 0},
			{"-5", "", 0},
			{"7", "", 7 * time.Second},
			{"99999999999999999999999", "", longestRetryAfter},
			{in(time.Minute), "", time.Minute},
			{in(-time.Minute), "", 0},
			{in(time.Hour), "", longestRetryAfter},
			{in(time.Hour + time.Second), in(time.Hour), time.Second},
		} {
			if got := (Reply{Header: http.Header{"Retry-After": {c.value}, "Date": {c.date}}}).RetryAfter(); got != c.want {
				t.Errorf("%q at %q: got %v, want %v", c.value, c.date, got, c.want)
			}
		}
	})
}
