package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

// ZooKeeper is a connect string: where brokers before Kafka 4 register, and consumers before 0.9 kept offsets.
type ZooKeeper struct {
	servers []string
	chroot  string
}

// UnmarshalText reads host:port,host:port/chroot. The port defaults to 2181.
func (z *ZooKeeper) UnmarshalText(text []byte) error {
	servers, chroot, _ := strings.Cut(string(text), "/")
	*z = ZooKeeper{chroot: strings.TrimRight("/"+chroot, "/")}
	for server := range strings.SplitSeq(servers, ",") {
		server = zk.FormatServers([]string{strings.TrimSpace(server)})[0]
		if !isAddress(server) || strings.Contains(chroot, ",") {
			return fmt.Errorf("%q is not of the form host:port,host:port/chroot", text)
		}
		z.servers = append(z.servers, server)
	}
	return nil
}

func (z *ZooKeeper) String() string { return strings.Join(z.servers, ",") + z.chroot }

const zooKeeperTimeout = 30 * time.Second

// session runs read on a connection of its own. Lookups are too rare to keep one open.
func (z *ZooKeeper) session(ctx context.Context, read func(*zk.Conn) error) error {
	conn, _, err := zk.Connect(z.servers, zooKeeperTimeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, zooKeeperTimeout)
		defer cancel()
		defer conn.Close()
		defer context.AfterFunc(ctx, conn.Close)()
		err = read(conn)
	}
	if err != nil {
		return fmt.Errorf("ZooKeeper at %s: %w", z, err)
	}
	return nil
}

// brokers returns the address at which each live broker speaks a security protocol.
func (z *ZooKeeper) brokers(ctx context.Context, protocol string) (addresses []string, err error) {
	err = z.session(ctx, func(conn *zk.Conn) error {
		root := z.chroot + "/brokers/ids"
		ids, _, err := conn.Children(root)
		if err != nil {
			return fmt.Errorf("listing %s: %w", root, err)
		}
		for _, id := range ids {
			data, _, err := conn.Get(root + "/" + id)
			if errors.Is(err, zk.ErrNoNode) { // It has just stopped.
				continue
			}
			var broker registration
			if err == nil {
				err = json.Unmarshal(data, &broker)
			}
			if err != nil {
				return fmt.Errorf("reading %s/%s: %w", root, id, err)
			}
			if address, ok := broker.address(protocol); ok {
				addresses = append(addresses, address)
			}
		}
		if len(addresses) == 0 {
			return fmt.Errorf("no broker with a %s listener is registered", protocol)
		}
		return nil
	})
	return addresses, err
}

// registration is what a broker says of itself under /brokers/ids.
type registration struct {
	Host      string            `json:"host"`
	Port      int               `json:"port"`
	Endpoints []string          `json:"endpoints"`
	Protocols map[string]string `json:"listener_security_protocol_map"`
}

// address prefers the listener that is named after the protocol, the only one that Flume finds.
func (r registration) address(protocol string) (address string, ok bool) {
	if len(r.Endpoints) == 0 {
		return net.JoinHostPort(r.Host, strconv.Itoa(r.Port)), protocol == "PLAINTEXT"
	}
	for _, endpoint := range r.Endpoints {
		switch listener, at, _ := strings.Cut(endpoint, "://"); {
		case listener == protocol:
			return at, true
		case r.Protocols[listener] == protocol && !ok:
			address, ok = at, true
		}
	}
	return address, ok
}

// offsets returns those of the partitions' offsets that a group left in ZooKeeper.
func (z *ZooKeeper) offsets(ctx context.Context, group string, ids []PartitionID) (map[PartitionID]int64, error) {
	found := map[PartitionID]int64{}
	return found, z.session(ctx, func(conn *zk.Conn) error {
		for _, id := range ids {
			path := fmt.Sprintf("%s/consumers/%s/offsets/%s/%d", z.chroot, group, id.Topic, id.Number)
			data, _, err := conn.Get(path)
			if errors.Is(err, zk.ErrNoNode) {
				continue
			}
			var offset int64
			if err == nil {
				offset, err = strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
			}
			if err != nil {
				return fmt.Errorf("reading %s: %w", path, err)
			}
			if offset >= 0 {
				found[id] = offset
			}
		}
		return nil
	})
}
