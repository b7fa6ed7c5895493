//go:build torture

package torture

import (
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"flume-agent/test/rig"
)

// startRelay returns the port of a bad network that leads to another port.
func startRelay(t *trial, to int) int {
	port, seed := rig.FreePort(t), t.dice.Uint64()
	listener, err := net.Listen("tcp", rig.Address(port))
	rig.Must(t, err)
	var relaying sync.WaitGroup
	relaying.Go(func() {
		for i := uint64(0); ; i += 2 {
			sender, err := listener.Accept()
			if err != nil {
				return
			}
			receiver, err := net.Dial("tcp", rig.Address(to))
			if err != nil {
				reset(sender)
				continue
			}
			relaying.Go(func() { relayCalls(rand.New(rand.NewPCG(seed, i)), sender, receiver) })
			relaying.Go(func() { relayReplies(rand.New(rand.NewPCG(seed, i+1)), sender, receiver) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		relaying.Wait()
	})
	return port
}

func reset(conn net.Conn) {
	_ = conn.(*net.TCPConn).SetLinger(0)
	_ = conn.Close()
}

// relayCalls cuts some calls short, and has others arrive after their sender has given up and tried again.
func relayCalls(dice *rand.Rand, sender, receiver net.Conn) {
	defer receiver.Close()
	defer reset(sender)
	buffer := make([]byte, 256<<10)
	for {
		n, err := sender.Read(buffer)
		if err != nil {
			return
		}
		switch dice.IntN(150) {
		case 0:
			_, _ = receiver.Write(buffer[:dice.IntN(n)])
			return
		case 1:
			reset(sender)
			pause(dice, pick(dice, 100*time.Millisecond, 100*time.Millisecond, 3*time.Second))
			_, _ = receiver.Write(buffer[:n])
			pause(dice, 20*time.Millisecond)
			return
		}
		if _, err := receiver.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// relayReplies swallows some replies. It then resets the connection, or lets the sender's timeout pass.
func relayReplies(dice *rand.Rand, sender, receiver net.Conn) {
	defer reset(sender)
	buffer := make([]byte, 4<<10)
	for {
		n, err := receiver.Read(buffer)
		if err != nil || dice.IntN(80) == 0 {
			return
		}
		if dice.IntN(400) == 0 {
			_, _ = io.Copy(io.Discard, receiver)
			return
		}
		if _, err := sender.Write(buffer[:n]); err != nil {
			return
		}
	}
}
