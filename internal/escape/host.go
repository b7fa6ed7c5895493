package escape

import (
	"net"
	"os"
	"slices"
	"strings"
)

// lookUpHost returns this machine's "localhost" name, "ip" or "fqdn", as Java finds them.
func lookUpHost(fact string) (string, error) {
	name, err := os.Hostname()
	if err != nil || fact == "localhost" {
		return name, err
	}
	addresses, err := net.LookupIP(name)
	if err != nil {
		return "", err
	}
	address := addresses[max(0, slices.IndexFunc(addresses, func(ip net.IP) bool { return ip.To4() != nil }))].String()
	if fact == "fqdn" {
		if names, _ := net.LookupAddr(address); len(names) > 0 {
			return strings.TrimSuffix(names[0], "."), nil
		}
	}
	return address, nil
}
