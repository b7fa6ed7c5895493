package kafka

import (
	"encoding/json"
	"testing"
)

func TestConnectStrings(t *testing.T) {
	for text, want := range map[string]string{
		"a": "a:2181", "a:1, b:2/": "a:1,b:2", "a:1,b/kafka/prod/": "a:1,b:2181/kafka/prod", "[::1]:2181/k": "[::1]:2181/k",
	} {
		var z ZooKeeper
		if err := z.UnmarshalText([]byte(text)); err != nil || z.String() != want {
			t.Errorf("%s gave %s, %v", text, &z, err)
		}
	}
}

func FuzzConnectString(f *testing.F) {
	f.Add("a:1,b/kafka")
	f.Fuzz(func(t *testing.T, text string) {
		var first, second ZooKeeper
		if first.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := second.UnmarshalText([]byte(first.String())); err != nil || first.String() != second.String() {
			t.Fatalf("%q became %s, then %s, %v", text, &first, &second, err)
		}
	})
}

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
