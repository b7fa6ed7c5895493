//go:build interop

package hdfs

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/internal/net/kerberos"
	"flume-agent/internal/store/dfs"
	"flume-agent/test/interop/kdc"
	"flume-agent/test/rig"
)

// kms is Hadoop's key management server.
type kms struct {
	*rig.Process
	port int
}

func (k kms) uri() string { return fmt.Sprintf("kms://http@localhost:%d/kms", k.port) }

// startKMS does not wait for the server to listen.
func startKMS(t *testing.T, realm *kdc.KDC, keytab string) kms {
	dir, port := t.TempDir(), rig.FreePort(t)
	writeSite(t, filepath.Join(dir, "core-site.xml"), "", nil)
	writeSite(t, filepath.Join(dir, "kms-site.xml"), "", map[string]string{
		"hadoop.kms.http.host":                         "127.0.0.1",
		"hadoop.kms.http.port":                         strconv.Itoa(port),
		"hadoop.kms.key.provider.uri":                  "jceks://file@" + dir + "/keys",
		"hadoop.kms.authentication.type":               "kerberos",
		"hadoop.kms.authentication.kerberos.principal": "HTTP/localhost",
		"hadoop.kms.authentication.kerberos.keytab":    keytab,
	})
	writeSite(t, filepath.Join(dir, "kms-acls.xml"), "", map[string]string{
		"default.key.acl.MANAGEMENT": "*", "default.key.acl.GENERATE_EEK": "*", "default.key.acl.READ": "*",
		"default.key.acl.DECRYPT_EEK": "hdfs,allowed,reader",
	})
	rig.Must(t, os.WriteFile(filepath.Join(dir, "kms-log4j.properties"), []byte("log4j.rootLogger = WARN, out\n"+
		"log4j.appender.out = org.apache.log4j.ConsoleAppender\nlog4j.appender.out.layout = org.apache.log4j.SimpleLayout\n"), 0o600))
	cmd := rig.Java(dir+":"+rig.Classpath(t, "test/interop/hdfs/kms"), krb5Flag(realm), "-Dkms.config.dir="+dir, "-Djava.io.tmpdir="+dir,
		"-Dlog4j.configuration=kms-log4j.properties", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"org.apache.hadoop.crypto.key.kms.server.KMSWebServer")
	return kms{rig.Spawn(t, cmd), port}
}

func (c secureCluster) testEncryptionZones(t *testing.T, keyServer kms) {
	keyServer.AwaitPort(keyServer.port)
	c.do(t, "encrypt /aes128 128")
	c.do(t, "encrypt /aes256 256")
	keys := "\nhdfs.rollCount = 6000\nhdfs.callTimeout = 3000" + c.loginKeys("allowed")
	f := newFeed(t, "hdfs.path = /aes128"+keys, "hdfs.path = /aes256"+keys)
	f.add(6000) // More than a block.
	f.start(c.hadoop, krb5Flag(c.realm))
	f.awaitCommit()

	thaw := keyServer.Freeze()
	f.add(10)
	f.agent.AwaitLog("eek_op=decrypt")
	f.agent.AwaitLog("i/o timeout")
	thaw()
	f.awaitCommit()

	f.agent.Kill()
	f.start(c.hadoop, krb5Flag(c.realm))
	f.add(10)
	f.awaitCommit()
	f.stop()
	f.expect("with a key of 128 bits", c.readFinished(t, "/aes128"))
	f.expect("with a key of 256 bits", c.readFinished(t, "/aes256"))

	// A recovery and a schema's URL read files too.
	system := flume.System{"flume.conf.dir": c.conf, "java.security.krb5.conf": c.realm.Conf}
	mounts := dfs.NewMounts(dfs.Settings{System: system, Kerberos: &kerberos.Account{Principal: "reader", Keytab: c.realm.Keytab("reader"), System: system}})
	defer mounts.Close()
	file, err := mounts.Open(c.read(t, "/aes256")[0].path)
	rig.Must(t, err)
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil || !strings.Contains(string(text), f.lines[5999]) {
		t.Fatalf("the file does not read as it was written: %v", err)
	}
	seeker, _ := file.(io.Seeker)
	_, err = seeker.Seek(-1001, io.SeekEnd)
	rig.Must(t, err)
	if end, err := io.ReadAll(file); err != nil || string(end) != string(text[len(text)-1001:]) {
		t.Errorf("the file's end does not read as it was written: %v", err)
	}

	refused := newFeed(t, "hdfs.path = /aes256"+c.loginKeys("stranger"))
	refused.add(1)
	refused.start(c.hadoop, krb5Flag(c.realm))
	refused.agent.AwaitLog("is not authorized to perform [DECRYPT_EEK]")
}
