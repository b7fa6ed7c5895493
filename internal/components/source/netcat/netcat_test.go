package netcat

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, spec flume.Spec[flume.Source], network, keys string) (conn net.Conn, out *flumetest.Output, stop func()) {
	port, out := rig.FreePort(t), &flumetest.Output{Stream: true}
	source := flumetest.Open(t, flumetest.NewRig(t, fmt.Sprintf("bind = 127.0.0.1\nport = %d\n%s", port, keys)), spec)
	stop = flumetest.Run(t, source, out)
	conn, err := net.Dial(network, rig.Address(port))
	rig.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn, out, stop
}

func TestConversations(t *testing.T) {
	const refusal = "FAILED: Event exceeds the maximum length (4 chars, including newline)\n"
	for name, c := range map[string]struct {
		keys, sent, answer string
		bodies             []string
	}{
		"lines":          {"", "one\n\ntwo\r\nlast", "OK\nOK\nOK\nOK\n", []string{"one", "", "two\r", "last"}},
		"no answers":     {"ack-every-event = false", "one\n", "", []string{"one"}},
		"binary":         {"", "\xff\x00\n", "OK\n", []string{"\xff\x00"}},
		"too long":       {"max-line-length = 4", "北京市\nabcd\n" + strings.Repeat("more\n", 1000), "OK\n" + refusal, []string{"北京市"}},
		"a byte charset": {"encoding = GBK", "\xb1\xb1\xbe\xa9\n", "OK\n", []string{"北京"}},
		"a wide charset": {"encoding = UTF-16LE", "\n\x01\n\x00", "O\x00K\x00\n\x00", []string{"Ċ"}},
	} {
		t.Run(name, func(t *testing.T) {
			conn, out, _ := start(t, Spec, "tcp", c.keys)
			_, err := io.WriteString(conn, c.sent)
			rig.Must(t, err)
			rig.Must(t, conn.(*net.TCPConn).CloseWrite())
			answer, err := io.ReadAll(conn)
			rig.Must(t, err)
			expect.Equal(t, []string{string(answer)}, c.answer)
			expect.Equal(t, flumetest.Bodies(out.Events()), c.bodies...)
		})
	}
}

func TestASenderThatReadsNoAnswersDoesNotHoldUpAStop(t *testing.T) {
	conn, out, stop := start(t, Spec, "tcp", "encoding = UTF-32BE")
	rig.Must(t, conn.(*net.TCPConn).SetReadBuffer(4096))
	const lines = 500_000 // Their answers outgrow the kernel's buffers.
	go func() { _, _ = io.WriteString(conn, strings.Repeat("\x00\x00\x00\n", lines)) }()
	out.Await(t, 1)
	stop()
}

func TestDatagrams(t *testing.T) {
	conn, out, _ := start(t, UDPSpec, "udp", "remoteAddress = from")
	large := strings.Repeat("x", 60_000)
	for _, datagram := range []string{"one\ntwo\n", large} {
		_, err := io.WriteString(conn, datagram)
		rig.Must(t, err)
	}
	from := fmt.Sprintf("{from=/%s} ", conn.LocalAddr())
	expect.Equal(t, flumetest.Texts(out.Await(t, 3)), from+"one", from+"two", from+large)
}
