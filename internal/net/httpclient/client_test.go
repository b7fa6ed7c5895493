package httpclient_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/observe/metrics"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func parse(t *testing.T, text string) (u httpclient.URL) {
	t.Helper()
	if err := u.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return u
}

func client(t *testing.T, requestTimeout time.Duration) (*httpclient.Client, *metrics.Set) {
	set := metrics.NewSet()
	c := httpclient.New(httpclient.Settings{ConnectTimeout: time.Minute, RequestTimeout: requestTimeout, MaxReply: 32, Metrics: set})
	t.Cleanup(c.Close)
	return c, set
}

func serve(t *testing.T, handler http.HandlerFunc) (host string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestPostsShareAConnection(t *testing.T) {
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(w, r.URL, user, password, r.Header.Get("Accept"), string(body))
	})
	c, set := client(t, time.Minute)
	for range 3 {
		reply, err := c.Post(t.Context(), parse(t, "http://me:pw@"+host+"/a?q=1").JoinPath("b"), http.Header{"Accept": {"x/y"}}, []byte("hi"))
		if err != nil || string(reply.Body) != "/a/b?q=1 me pw x/y hi\n" {
			t.Fatalf("got %q, %v", reply.Body, err)
		}
	}
	if n := set.Value("ConnectionCreatedCount"); n != 1 {
		t.Errorf("made %v connections", n)
	}
}

func TestRedirectIsNotFollowedAndReplyIsCut(t *testing.T) {
	host := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/login")
		w.WriteHeader(http.StatusFound)
		fmt.Fprint(w, strings.Repeat("x", 1000))
	})
	c, _ := client(t, time.Minute)
	reply, err := c.Post(t.Context(), parse(t, "http://"+host), nil, nil)
	if err != nil || reply.StatusText() != "302 Found" || len(reply.Body) != 32 {
		t.Fatalf("got %+v, %v", reply, err)
	}
}

func TestTimeoutNamesItselfAndNoSecret(t *testing.T) {
	host := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c, _ := client(t, 20*time.Millisecond)
	_, err := c.Post(t.Context(), parse(t, "http://me:s3cret@"+host+"/s3cret?s3cret"), nil, nil)
	if want := "posting to http://" + host + ": no reply within 20ms"; err == nil || err.Error() != want {
		t.Fatalf("got %v, want %s", err, want)
	}
}

func TestBadURLIsNotQuoted(t *testing.T) {
	for _, text := range []string{"s3cret", "ftp://s3cret", "http:///s3cret", "http://me:s3cret@host:port"} {
		if err := new(httpclient.URL).UnmarshalText([]byte(text)); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
