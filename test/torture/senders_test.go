//go:build torture

package torture

import (
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"flume-agent/flume"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/avro"
	"flume-agent/internal/observe/metrics"
	"flume-agent/test/rig"
)

const (
	// syslogPrefix has no time, so that the interceptor alone gives one.
	syslogPrefix = "<13>1 - web1 "
	// spooledLines is the most lines in a spooled file.
	spooledLines = 200
)

// feed runs a sender, with dice of its own, until feeding ends. Each makes about a thousand events a second.
func (r *round) feed(send func(dice *rand.Rand) error) {
	dice := rand.New(rand.NewPCG(r.dice.Uint64(), 0))
	r.feeders.Go(func() {
		for r.feeding.Err() == nil {
			pause(dice, 50*time.Millisecond)
			if r.paused.Load() {
				continue
			}
			if err := send(dice); err != nil {
				r.Errorf("feeding: %v", err)
				return
			}
		}
	})
}

func (r *round) startSender(s sender) {
	switch s {
	case avroSender:
		r.feedAvro()
	case syslogSender:
		r.feedStream(s, syslogPrefix)
	case netcatSender:
		r.feedStream(s, "")
	case spoolWriter:
		r.feedSpool()
	case logWriter:
		r.log = newRotatingLog(r)
		r.feed(r.log.write)
	}
}

func lines(prefix string, numbers []int) (text []byte) {
	for _, n := range numbers {
		text = append(append(append(text, prefix...), body(n)...), '\n')
	}
	return text
}

// feedAvro sends each batch until it is acknowledged.
func (r *round) feedAvro() {
	r.ports[avroSender] = rig.FreePort(r)
	client := rpc.NewHost(rig.Address(r.ports[avroSender]), &rpc.Dialer{
		Protocol: new(avro.Protocol), ConnectTimeout: rig.Patience, RequestTimeout: rig.Patience, Counters: metrics.SinkOf(metrics.NewSet()),
	}, 1)
	r.Cleanup(client.Reset)
	r.feed(func(dice *rand.Rand) error {
		numbers := r.issue(avroSender, 1+dice.IntN(50))
		var events []flume.Event
		for _, n := range numbers {
			events = append(events, flume.Event{Body: body(n)})
		}
		for r.feeding.Err() == nil {
			err := client.Send(r.feeding, events)
			if err == nil {
				r.update(numbers, accept)
				break
			}
			if !errors.Is(err, syscall.ECONNREFUSED) {
				r.update(numbers, excuse)
			}
			pause(dice, 50*time.Millisecond)
		}
		return nil
	})
}

// stream is a sender that gets no answers. A line is accepted once it is in the agent's socket,
// at a time when that is open and no reload or stop is under way that might be closing it.
type stream struct {
	*round
	conn        *net.TCPConn
	unconfirmed []int
}

func (r *round) feedStream(from sender, prefix string) {
	r.ports[from] = rig.FreePort(r)
	address, s := rig.Address(r.ports[from]), &stream{round: r}
	r.Cleanup(s.hangUp)
	r.feed(func(dice *rand.Rand) error {
		if s.conn == nil {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return nil // The source is not up.
			}
			s.conn = conn.(*net.TCPConn)
		}
		if ready, err := s.confirm(); !ready {
			return err
		}
		numbers := r.issue(from, 1+dice.IntN(50))
		s.unconfirmed = append(s.unconfirmed, numbers...)
		if err := s.conn.SetWriteDeadline(time.Now().Add(rig.Patience)); err != nil {
			return err
		}
		if _, err := s.conn.Write(lines(prefix, numbers)); err != nil {
			s.hangUp()
			return nil
		}
		_, err := s.confirm()
		return err
	})
}

// confirm reports whether the connection is open and has nothing left to send.
func (s *stream) confirm() (ready bool, err error) {
	calm := s.changing.TryRLock()
	if calm {
		defer s.changing.RUnlock()
	}
	raw, err := s.conn.SyscallConn()
	if err != nil {
		return false, err
	}
	var info *unix.TCPInfo
	var infoErr error
	err = raw.Control(func(fd uintptr) { info, infoErr = unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO) })
	switch {
	case err != nil || infoErr != nil:
		return false, errors.Join(err, infoErr)
	case info.State != unix.BPF_TCP_ESTABLISHED:
		s.hangUp()
		return false, nil
	case info.Unacked > 0 || info.Notsent_bytes > 0:
		return false, nil
	case calm:
		s.update(s.unconfirmed, accept)
		s.unconfirmed = nil
	}
	return true, nil
}

func (s *stream) hangUp() {
	if s.conn != nil {
		_ = s.conn.Close()
		s.disconnect(s.unconfirmed)
		s.conn, s.unconfirmed = nil, nil
	}
}

func (r *round) feedSpool() {
	rig.Must(r, os.Mkdir(r.path("spool"), 0o700))
	r.feed(func(dice *rand.Rand) error {
		defer pause(dice, 150*time.Millisecond)
		numbers := r.issue(spoolWriter, 1+dice.IntN(spooledLines))
		r.update(numbers, accept)
		draft := r.path("draft")
		return errors.Join(os.WriteFile(draft, lines("", numbers), 0o600), os.Rename(draft, r.path("spool", strconv.Itoa(numbers[0]))))
	})
}
