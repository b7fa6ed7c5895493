package kafka

import (
	"encoding/json"
	"testing"
)

func TestRegistrationsGiveTheProtocolsListener(t *testing.T) {
	const named = `{"host":null,"port":-1,"endpoints":["INSIDE://a:1","OUTSIDE://b:2","SSL://c:3"],
		"listener_security_protocol_map":{"INSIDE":"SSL","OUTSIDE":"SASL_SSL","SSL":"SSL"}}`
	for _, c := range []struct{ data, protocol, want string }{
		{`{"host":"old","port":9092}`, "PLAINTEXT", "old:9092"},
		{named, "SSL", "c:3"},
		{named, "SASL_SSL", "b:2"},
		{named, "PLAINTEXT", ""},
	} {
		var r registration
		err := json.Unmarshal([]byte(c.data), &r)
		if got, ok := r.address(c.protocol); err != nil || got != c.want || ok != (c.want != "") {
			t.Errorf("%s in %s gave %q, %v", c.protocol, c.data, got, err)
		}
	}
}
