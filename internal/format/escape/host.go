package escape

import (
	"context"
	"net"
	"os"

	"flume-agent/internal/java/localhost"
)

var resolver localhost.Resolver = net.DefaultResolver

// lookUpHost returns this machine's "localhost" name, "ip" or "fqdn".
func lookUpHost(fact string) (string, error) {
	switch fact {
	case "ip":
		return localhost.Address(context.Background(), resolver)
	case "fqdn":
		return localhost.CanonicalName(context.Background(), resolver)
	default:
		return os.Hostname()
	}
}
