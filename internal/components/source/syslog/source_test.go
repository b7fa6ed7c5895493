package syslog

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

func start(t *testing.T, spec flume.Spec[flume.Source], keys string) (*flumetest.Rig, *flumetest.Output) {
	surroundings, out := flumetest.NewRig(t, "host = 127.0.0.1\n"+keys), &flumetest.Output{Stream: true}
	flumetest.Run(t, flumetest.Open(t, surroundings, spec), out)
	return surroundings, out
}

func send(t *testing.T, network string, port int, text string) {
	conn, err := net.Dial(network, rig.Address(port))
	rig.Must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, text)
	rig.Must(t, err)
}

func TestBothFramingsAndLongMessages(t *testing.T) {
	port := rig.FreePort(t)
	surroundings, out := start(t, TCPSpec, fmt.Sprintf("port = %d\neventSize = 16\nclientIPHeader = ip", port))
	send(t, "tcp", port, "<1>- h a\r\n\n10 <1>- h b\nc<1>- h 0123456789\n<1>- h last")
	const common = "{Facility=0, Severity=1, host=h, ip=127.0.0.1, priority=1} "
	expect.Equal(t, flumetest.Texts(out.Await(t, 5)), common+"a", common+"b\nc",
		"{Facility=0, Severity=1, flume.syslog.status=Incomplete, host=h, ip=127.0.0.1, priority=1} 012345678",
		"{Facility=0, Severity=0, flume.syslog.status=Invalid, ip=127.0.0.1} 9", common+"last")
	expect.Equal(t, []float64{surroundings.Metrics.Value("EventReadFail")}, 2)
}

func TestMessagesThatEndInNULArriveWhileTheSenderStaysConnected(t *testing.T) {
	port := rig.FreePort(t)
	_, out := start(t, TCPSpec, fmt.Sprint("port = ", port))
	conn, err := net.Dial("tcp", rig.Address(port))
	rig.Must(t, err)
	defer conn.Close()
	for i, text := range []string{"one", "two", "three"} {
		_, err = fmt.Fprintf(conn, "<1>- h %s\x00", text)
		rig.Must(t, err)
		out.Await(t, i+1)
	}
	expect.Equal(t, flumetest.Bodies(out.Events()), "one", "two", "three")
}

func TestEachPortHasItsCharset(t *testing.T) {
	plain, latin := rig.FreePort(t), rig.FreePort(t)
	_, out := start(t, MultiportSpec, fmt.Sprintf("ports = %d %d\nportHeader = via\ncharset.port.%[2]d = ISO-8859-1", plain, latin))
	const message = "<1>1970-01-01T00:00:01Z h caf\xe9"
	send(t, "tcp", plain, message+"\n")
	out.Await(t, 1)
	send(t, "tcp", latin, message+"\n")
	expect.Equal(t, flumetest.Texts(out.Await(t, 2)),
		fmt.Sprintf("{flume.syslog.status=Invalid, via=%d} %s", plain, message),
		fmt.Sprintf("{Facility=0, Priority=1, Severity=1, host=h, timestamp=1000, via=%d} caf\xe9", latin))
}

func TestACharacterThatALengthCutsInTwoIsNotText(t *testing.T) {
	port := rig.FreePort(t)
	_, out := start(t, MultiportSpec, fmt.Sprint("ports = ", port))
	send(t, "tcp", port, "9 <1>- h a\xc3\xa9b\n")
	expect.Equal(t, flumetest.Texts(out.Await(t, 2)), "{flume.syslog.status=Invalid} <1>- h a\xc3", "{flume.syslog.status=Invalid} \xa9b")
}

func TestADatagramIsOneMessage(t *testing.T) {
	port := rig.FreePort(t)
	_, out := start(t, UDPSpec, fmt.Sprint("port = ", port))
	text := "a trace\n" + strings.Repeat("x", 60_000)
	send(t, "udp", port, "<1>- h "+text+"\n")
	expect.Equal(t, flumetest.Bodies(out.Await(t, 1)), text)
}

func TestAFormatWithAnISOTime(t *testing.T) {
	port := rig.FreePort(t)
	_, out := start(t, TCPSpec, fmt.Sprint("port = ", port, "\nformat.regex = <(.)>()(.+)@(.+):(.*)\nformat.dateFormat = iso8601"))
	send(t, "tcp", port, "<9>1970-01-01 01:00:02,5+01@web1:own\n")
	expect.Equal(t, flumetest.Texts(out.Await(t, 1)), "{Facility=1, Severity=1, host=web1, priority=9, timestamp=2500} own")
}

func TestAFormatOfTheUsersOwn(t *testing.T) {
	port := rig.FreePort(t)
	_, out := start(t, TCPSpec, fmt.Sprint("port = ", port, `
		format.regex = <(\\d+)>()(\\S+)@(\\w+) (.*)
		format.search = Z
		format.replace = +0000
		format.dateFormat = yyyyMMddHHmmssZ`))
	send(t, "tcp", port, "<9>19700101000002Z@web1 own\n<9>- web2 standard\n")
	expect.Equal(t, flumetest.Texts(out.Await(t, 2)),
		"{Facility=1, Severity=1, host=web1, priority=9, timestamp=2000} own",
		"{Facility=1, Severity=1, host=web2, priority=9} standard")
}
