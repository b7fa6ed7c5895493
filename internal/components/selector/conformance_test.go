package selector_test

import (
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/selector"
)

func TestConformance(t *testing.T) {
	events := append(flumetest.Samples("zone", "eu"), flumetest.Event("", "zone", "us"), flumetest.Event(""))
	for _, c := range []struct {
		spec flume.Spec[flume.Selector]
		keys string
	}{
		{selector.Replicating, "optional = c2"},
		{selector.Multiplexing, "header = zone\nmapping.eu = c1\noptional.us = c2\ndefault = c3"},
		{selector.LoadBalancing, ""},
		{selector.LoadBalancing, "policy = random"},
	} {
		t.Run(c.spec.Name, func(t *testing.T) { flumetest.TestSelector(t, threeChannels(t, c.keys), c.spec, events) })
	}
}
