//go:build interop

// Package jms runs Flume's own JMS source in the agent, against a real ActiveMQ.
package jms

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

const dir = "test/interop/jms"

func TestQueueIsDeliveredAndAcknowledged(t *testing.T) {
	const messages = 500
	jars := flume.Classpath(t) + ":" + rig.Classpath(t, dir)
	url, out := "tcp://"+rig.Address(rig.FreePort(t)), t.TempDir()
	broker := rig.Spawn(t, rig.Java(jars+":"+rig.Jar(t, jars, dir+"/testdata"), "Broker", url, strconv.Itoa(messages)))
	broker.AwaitLog("messages are queued")

	source := `type = jms
		initialContextFactory = org.apache.activemq.jndi.ActiveMQInitialContextFactory
		destinationType = QUEUE
		destinationName = orders
		batchSize = 30
		providerURL = ` + url
	conf := rig.Flow(source, "type = memory\ncapacity = 1000", rig.FileRoll(out)+"sink.serializer = header_and_text")
	// Flume 1.11's source refuses a providerURL whose scheme this property does not list.
	agent := rig.Start(t, t.TempDir(), conf, "--classpath", jars, "-DJndiAllowedProtocols=tcp")
	agent.Await("every message's acknowledgement", func() bool { return strings.Contains(broker.Log(), "messages are acknowledged") })
	agent.Await("every message", func() bool { return strings.Count(rig.Written(out), "\n") >= messages })
	if code := agent.Stop(); code != 0 {
		t.Errorf("the agent exited with %d", code)
	}

	var want strings.Builder
	for i := range messages {
		fmt.Fprintf(&want, "{n=%d} pedido nº %[1]d\n", i)
	}
	if got := rig.Written(out); got != want.String() {
		t.Errorf("the sink wrote:\n%s", got)
	}
}
