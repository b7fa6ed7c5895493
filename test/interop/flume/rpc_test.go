//go:build interop

package flume_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/catalog"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/testing/expect"
	apache "flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

// hop is one way to connect, with the keys of its two ends. Both agents read the same keys.
type hop struct{ name, kind, source, sink string }

// hops makes its stores with the tools that Flume's users do.
func hops(t *testing.T) []hop {
	dir := t.TempDir()
	for line := range strings.Lines(`openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=collector
		openssl pkcs12 -export -inkey key.pem -in cert.pem -out openssl.p12 -passout pass:changeit
		keytool -importcert -noprompt -file cert.pem -keystore trust.p12 -storepass changeit
		keytool -genkeypair -keyalg RSA -dname CN=collector -storetype JKS -keystore key.jks -storepass changeit -keypass changeit
		keytool -exportcert -keystore key.jks -storepass changeit -file cert.der
		keytool -importcert -noprompt -file cert.der -storetype JKS -keystore trust.jks -storepass changeit
		keytool -genkeypair -keyalg EC -dname CN=collector -keystore keytool.p12 -storepass changeit`) {
		words := strings.Fields(line)
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, output)
		}
	}
	key := func(file string) string {
		return "ssl = true\nkeystore-password = changeit\nkeystore = " + filepath.Join(dir, file) + "\n"
	}
	trust := func(file string) string { return "ssl = true\ntruststore = " + filepath.Join(dir, file) + "\n" }
	const deflate, binary, password = "compression-type = deflate\n", "protocol = binary\n", "truststore-password = changeit\n"
	return []hop{
		{"avro", "avro", "", ""},
		{"deflate", "avro", deflate, deflate},
		{"tls-jks", "avro", key("key.jks"), trust("trust.jks")},
		{"tls-12", "avro", key("keytool.p12") + "exclude-protocols = TLSv1.3", trust("keytool.p12") + password},
		{"tls-deflate", "avro", key("openssl.p12") + deflate, trust("trust.p12") + password + deflate},
		{"compact", "thrift", "", ""},
		{"binary", "thrift", binary, binary},
		{"thrift-tls", "thrift", key("key.jks"), trust("trust.jks") + password},
	}
}

// collect runs one of our sources.
func collect(t *testing.T, h hop, port int) *flumetest.Output {
	spec, err := registry.Find[flume.Source](catalog.All(nil), h.kind)
	rig.Must(t, err)
	out := new(flumetest.Output)
	flumetest.Run(t, flumetest.Open(t, flumetest.NewRig(t, fmt.Sprintf("bind = 127.0.0.1\nport = %d\n%s", port, h.source)), spec), out)
	return out
}

// fileChannel is a sink's channel, whose next Write is of these events.
type fileChannel struct {
	flume.Queue
	next flume.Ranges
}

func (c fileChannel) Ranges() flume.Ranges { return c.next }
func (fileChannel) LowMark(uint64) uint64  { return 0 }

// TestThroughFlumeAndBack sends from our sink to Flume's source, and from Flume's sink to our source.
// The events go once as from a memory channel, and twice with the same stamps, which Flume must ignore.
func TestThroughFlumeAndBack(t *testing.T) {
	t.Parallel()
	events := []flume.Event{
		flumetest.Event("\x00\xff\n", "k", "v", "empty", "", "città", "北京 🌊"),
		flumetest.Event(""),
		flumetest.Event(strings.Repeat("large ", 300_000)),
	}
	for i := range 997 {
		events = append(events, flumetest.Event(strings.Repeat("x", i), "n", strconv.Itoa(i)))
	}
	stamped := fileChannel{next: flume.Ranges{{Series: 1<<64 - 1, From: 0, To: 450}, {Series: 1<<64 - 1, From: 1 << 32, To: 1<<32 + 550}}}
	channels := []flume.Queue{nil, stamped, stamped}
	all := hops(t)
	var conf, names string
	ports, outs := map[string]int{}, map[string]*flumetest.Output{}
	for _, h := range all {
		back := rig.FreePort(t)
		ports[h.name], outs[h.name] = rig.FreePort(t), collect(t, h, back)
		names += " " + h.name
		conf += rig.Keys("a1.sources."+h.name, rig.Listen(h.kind, ports[h.name])+h.source+"\nchannels = "+h.name) +
			rig.Keys("a1.channels."+h.name, "type = memory\ncapacity = 3000") +
			rig.Keys("a1.sinks."+h.name, rig.To(h.kind, back)+h.sink+"\nchannel = "+h.name)
	}
	agent := apache.Start(t, t.TempDir(), conf+"a1.sources ="+names+"\na1.channels ="+names+"\na1.sinks ="+names+"\n")
	for _, h := range all {
		agent.AwaitPort(ports[h.name])
		spec, err := registry.Find[flume.Sink](catalog.All(nil), h.kind)
		rig.Must(t, err)
		keys := fmt.Sprintf("hostname = 127.0.0.1\nport = %d\nrequest-timeout = 100000\nconnect-timeout = 100000\n%s", ports[h.name], h.sink)
		for _, channel := range channels {
			sink := flumetest.NewRig(t, keys)
			sink.Queue = channel
			if err := flumetest.Open(t, sink, spec).Write(t.Context(), events); err != nil {
				t.Fatalf("%s: %v", h.name, err)
			}
		}
	}
	events = slices.Repeat(events, len(channels))
	for _, h := range all {
		if got := outs[h.name].Await(t, len(events)); !slices.Equal(flumetest.Texts(got), flumetest.Texts(events)) {
			t.Errorf("%s: the events changed on the way", h.name)
		}
	}
}

func TestFlumesSDKClients(t *testing.T) {
	t.Parallel()
	const oneHost, deadHostFirst = "hosts = live\n", "hosts = dead live\n"
	clients := []hop{
		{"default", "avro", "", oneHost},
		{"deflate", "avro", "compression-type = deflate", oneHost + "compression-type = deflate"},
		{"failover", "avro", "", deadHostFirst + "client.type = default_failover"},
		{"loadbalance", "avro", "", deadHostFirst + "client.type = default_loadbalance"},
		{"thrift", "thrift", "", oneHost + "client.type = thrift"},
		{"binary", "thrift", "protocol = binary", oneHost + "client.type = thrift\nprotocol = binary"},
	}
	args, outs := []string{"testdata/SdkClient.java"}, map[string]*flumetest.Output{}
	for _, h := range clients {
		port, file := rig.FreePort(t), filepath.Join(t.TempDir(), h.name)
		rig.Must(t, os.WriteFile(file, fmt.Appendf(nil, "hosts.live = %s\nhosts.dead = %s\n%s", rig.Address(port), rig.Address(rig.FreePort(t)), h.sink), 0o600))
		args, outs[h.name] = append(args, file), collect(t, h, port)
	}
	if code := rig.Spawn(t, rig.Java(apache.Classpath(t), args...)).Wait(); code != 0 {
		t.Fatalf("the clients exited with %d", code)
	}
	for name, out := range outs {
		t.Run(name, func(t *testing.T) {
			expect.Equal(t, flumetest.Texts(out.Events()), "{city=北京} one", "{city=北京} two", "{city=北京} three")
		})
	}
}

func TestBothAvroClientCommandsSendTheSame(t *testing.T) {
	t.Parallel()
	home, port := t.TempDir(), rig.FreePort(t)
	rig.Must(t, os.WriteFile(filepath.Join(home, "lines"), []byte("one\r\n\ntwo\rthree"), 0o600))
	rig.Must(t, os.WriteFile(filepath.Join(home, "headers"), []byte("dc: eu\nempty=\n"), 0o600))
	out := collect(t, hop{kind: "avro"}, port)
	args := []string{"avro-client", "-H", "127.0.0.1", "-p", strconv.Itoa(port), "-F", "lines", "-R", "headers"}
	for _, cmd := range []*exec.Cmd{apache.Command(t, home, args...), rig.Command(t, home, args...)} {
		if code := rig.Spawn(t, cmd).Wait(); code != 0 {
			t.Fatalf("%s exited with %d", cmd.Path, code)
		}
	}
	want := []string{"{dc=eu, empty=} one", "{dc=eu, empty=} ", "{dc=eu, empty=} two", "{dc=eu, empty=} three"}
	expect.Equal(t, flumetest.Texts(out.Events()), slices.Repeat(want, 2)...)
}
