package httpserver

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// whole makes one event of what is posted to /in.
type whole struct {
	flume.Stateless
	Limits
}

func (p whole) Admit(r *http.Request) (BodyRules, error) {
	if r.URL.Path != "/in" {
		return BodyRules{}, StatusError{http.StatusNotFound, errors.New("no such path")}
	}
	return BodyRules{Limit: p.RequestLimit()}, CheckMethod(r, http.MethodPost)
}

func (whole) Decode(r Request) (*flume.Batch, Reply, error) {
	batch := r.Memory.View(1)
	batch.Add(nil, r.Content)
	return batch, Reply{"text/yes", []byte("taken")}, nil
}

func (whole) Explain(_ *http.Request, why error) Reply {
	return Reply{"text/no", []byte(why.Error())}
}

type testOptions struct {
	Port int `key:"port" help:"The port."`
	Options
}

var spec = flume.Define(flume.Info{Name: "whole", Help: "For tests."}, func(o testOptions, env *flume.Env) (flume.Source, error) {
	return New(Settings{Options: o.Options, Port: o.Port}, whole{Limits: o.Limits}, env), nil
})

type running struct {
	*flumetest.Output
	t    *testing.T
	rig  *flumetest.Rig
	port int
}

func start(t *testing.T, keys string) running {
	s := running{Output: &flumetest.Output{}, t: t, port: rig.FreePort(t)}
	s.rig = flumetest.NewRig(t, fmt.Sprintf("bind = 127.0.0.1\nport = %d\n%s", s.port, keys))
	flumetest.Run(t, flumetest.Open(t, s.rig, spec), s.Output)
	return s
}

// ask sends "METHOD PATH", any header lines, and a body that is declared to have that length.
// It returns the answer's status, the header of that name, and the body.
func (s running) ask(head string, length int, body, header string) string {
	conn, err := net.Dial("tcp", rig.Address(s.port))
	rig.Must(s.t, err)
	defer conn.Close()
	line, headers, _ := strings.Cut(head+"\n", "\n")
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\nHost: agent\nContent-Length: %d\n%s\n%s", line, length, headers, body)
	rig.Must(s.t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	rig.Must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Must(s.t, err)
	return fmt.Sprintf("%d [%s] %s", response.StatusCode, response.Header.Get(header), text)
}

func TestTheProtocolWritesEveryAnswer(t *testing.T) {
	s := start(t, "maxRequestSize = 3")
	expect.Equal(t, []string{
		s.ask("POST /in", 1, "x", "Content-Type"), s.ask("POST /", 1, "x", "Content-Type"),
		s.ask("PUT /in", 1, "x", "Allow"), s.ask("POST /in", 4, "four", "Content-Type"),
	}, "200 [text/yes] taken", "404 [text/no] no such path", "405 [POST] events are taken by POST", "413 [text/no] too large: maxRequestSize is 3 bytes")
	s.Full.Store(true)
	expect.Equal(t, []string{s.ask("POST /in", 1, "y", "Retry-After")[:7]}, "503 [1]")
	expect.Equal(t, flumetest.Bodies(s.Events()), "x")
}

func TestARequestWaitsOnlySoLongForTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := flumetest.Build(t, flumetest.NewRig(t, "requestBudget = 10"), spec).(*Server)
		ask := func() int {
			w := httptest.NewRecorder()
			s.serve(t.Context(), &flumetest.Output{}, w, httptest.NewRequest(http.MethodPost, "/in", strings.NewReader("larger than the budget")))
			return w.Code
		}
		other := s.budget.NewClaim(nil)
		rig.Must(t, other.Grow(t.Context(), 100))
		rig.Must(t, other.Complete())
		refused := ask()
		other.Release()
		expect.Equal(t, []int{refused, ask(), ask()}, 503, 200, 200)
	})
}

func TestLogins(t *testing.T) {
	as := func(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }
	for keys, c := range map[string]struct {
		scheme       string
		right, wrong []string
	}{
		"username = app\npassword = s:é": {
			basic, []string{as("app:s:é"), "basic" + as("app:s:é")[5:]},
			[]string{"", "Basic", "Basic !", as("app:"), as("app:s"), as("app:s:éé"), as("App:s:é"), as(":"), "Bearer app:s:é"},
		},
		"token = t0ken  ": {
			bearer, []string{"Bearer t0ken", "bearer  t0ken"},
			[]string{"", "t0ken", "Bearer", "Bearer t0ke", "Bearer t0kens", "Bearer T0KEN", "Basic t0ken"},
		},
	} {
		s := start(t, keys)
		ask := func(login string) string { return s.ask("POST /in\nAuthorization: "+login, 1, "x", "WWW-Authenticate") }
		for _, login := range c.right {
			expect.Equal(t, []string{ask(login)}, "200 [] taken")
		}
		for _, login := range c.wrong {
			if got := ask(login); !strings.HasPrefix(got, "401 ["+c.scheme+" realm=") {
				t.Errorf("%q got %s", login, got)
			}
		}
		expect.Equal(t, []int{len(s.Events()), int(s.rig.Metrics.Value("LoginFailCount"))}, len(c.right), len(c.wrong))
	}
}

func TestAWrongLoginIsAnsweredWhateverBecomesOfTheBody(t *testing.T) {
	s := start(t, "token = t\nrequestTimeout = 3600000")
	large := strings.Repeat("x", 8<<20)
	for name, got := range map[string]string{
		"never sent":      s.ask("POST /in", 10, "", ""),
		"awaiting leave":  s.ask("POST /in\nExpect: 100-continue", 10, "", ""),
		"sent in full":    s.ask("POST /in", len(large), large, ""),
		"to another path": s.ask("PUT /", 1<<30, "", ""),
	} {
		if !strings.HasPrefix(got, "401 ") {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestARefusalReachesAClientThatSendsAllBeforeItReads(t *testing.T) {
	s := start(t, "maxRequestSize = 1000")
	large := strings.Repeat("x", 16<<20)
	var got []string
	for _, head := range []string{"POST /in", "POST /", "PUT /in", "POST /in\nContent-Encoding: br", "POST /in\nContent-Encoding: gzip"} {
		got = append(got, s.ask(head, len(large), large, "")[:3])
	}
	expect.Equal(t, got, "413", "404", "405", "415", "400")
}

func TestLoginsThatCannotWork(t *testing.T) {
	for keys, want := range map[string]string{
		"token =":                               "token: is empty",
		"username =\npassword =":                "password: is empty",
		"token = ${env:NOT_SET}":                "token: refers to something that is not set",
		"username = a":                          "username: needs a password",
		"password = b":                          "password: needs a username",
		"username = a\npassword = b\ntoken = c": "token: cannot be used together",
		"username = a:b\npassword = c":          "username: cannot hold a colon",
		`token = a\nb`:                          "token: holds a character",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), spec); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}
