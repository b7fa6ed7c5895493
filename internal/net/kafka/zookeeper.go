package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/go-zookeeper/zk"

	"flume-agent/internal/net/zookeeper"
)

// ZooKeeper is where brokers before Kafka 4 register, and consumers before 0.9 kept offsets.
type ZooKeeper struct{ zookeeper.Ensemble }

// brokers returns the address at which each live broker speaks a security protocol.
func (z *ZooKeeper) brokers(ctx context.Context, protocol string) (addresses []string, err error) {
	err = z.Lookup(ctx, func(conn *zk.Conn) error {
		root := z.Path("/brokers/ids")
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
	return found, z.Lookup(ctx, func(conn *zk.Conn) error {
		for _, id := range ids {
			path := z.Path(fmt.Sprintf("/consumers/%s/offsets/%s/%d", group, id.Topic, id.Number))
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
