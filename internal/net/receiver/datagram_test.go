package receiver

import (
	"context"
	"net"
	"net/netip"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestEveryDatagramIsDeliveredOrCounted(t *testing.T) {
	rig := flumetest.NewRig(t, "")
	source := &Datagrams{Host: "127.0.0.1", Env: rig.Env, Build: func(batch *flume.Batch, datagram []byte, _ netip.AddrPort) {
		batch.Add(nil, datagram)
	}}
	must(t, source.Open(t.Context()))
	defer source.Close(context.Background())
	must(t, source.conn.SetReadBuffer(16<<10))
	conn, err := net.Dial("udp", source.conn.LocalAddr().String())
	must(t, err)
	defer conn.Close()
	const sent = 200
	for range sent {
		_, err := conn.Write(make([]byte, 1000))
		must(t, err)
	}

	out := flumetest.Output{Stream: true}
	stop := flumetest.Run(t, source, &out)
	defer stop()
	expect.Eventually(t, "the account to balance", func() bool {
		dropped := int(rig.Metrics.Value("EventDropCount"))
		return dropped > 0 && dropped+len(out.Events()) == sent
	})
}
