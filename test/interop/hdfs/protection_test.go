//go:build interop

package hdfs

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"flume-agent/test/interop/kdc"
	"flume-agent/test/rig"
)

// relay passes connections on to a server, and returns its own address and what clients have sent so far.
func relay(t *testing.T, server string) (address string, sent func() string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	record, err := os.Create(filepath.Join(t.TempDir(), "sent"))
	rig.Must(t, err)
	var copies sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); copies.Wait(); _ = record.Close() })
	copies.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				_ = client.Close()
				continue
			}
			copies.Go(func() { _, _ = io.Copy(upstream, io.TeeReader(client, record)); _ = upstream.Close() })
			copies.Go(func() { _, _ = io.Copy(client, upstream); _ = client.Close() })
		}
	})
	return listener.Addr().String(), func() string {
		text, err := os.ReadFile(record.Name())
		rig.Must(t, err)
		return string(text)
	}
}

// requestsFor writes some files into a folder, and returns what the namenode was sent.
func (c secureCluster) requestsFor(t *testing.T, folder string) string {
	address, sent := relay(t, c.namenodes[0])
	f := newFeed(t, "hdfs.rollCount = 10\nhdfs.path = hdfs://"+address+"/"+folder+c.loginKeys("writer"))
	f.add(25)
	f.start(c.hadoop, krb5Flag(c.realm))
	f.awaitCommit()
	f.stop()
	f.expect("records", c.readFinished(t, "/"+folder))
	return sent()
}

func (c secureCluster) testPrivacy(t *testing.T) {
	if sent := c.requestsFor(t, "confidential"); sent == "" || strings.Contains(sent, "confidential") {
		t.Errorf("the namenode was sent %q", sent)
	}
}

func TestIntegrity(t *testing.T) {
	t.Parallel()
	realm := kdc.Start(t)
	c := startSecureCluster(t, realm, realm.Keytab("hdfs/localhost", "HTTP/localhost"), map[string]string{"hadoop.rpc.protection": "integrity"})

	// The namenode would take unsigned requests too, so count the tokens: the handshake has just one.
	const signedToken = "\x05\x04\x00\xff"
	if sent := c.requestsFor(t, "signed"); strings.Count(sent, signedToken) <= strings.Count(sent, "ClientProtocol") {
		t.Errorf("the namenode was sent %q", sent)
	}

	strict := hadoop{conf: t.TempDir()}
	writeSite(t, filepath.Join(strict.conf, "core-site.xml"), `<xi:include href="`+c.conf+`/parts/cluster.xml"/>`,
		map[string]string{"hadoop.rpc.protection": "privacy"})
	f := newFeed(t, "hdfs.path = /refused"+c.loginKeys("strict"))
	f.add(1)
	f.start(&strict, krb5Flag(realm))
	f.agent.AwaitLog("hadoop.rpc.protection asks for privacy, and the namenode offers only integrity")
}
