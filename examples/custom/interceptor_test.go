package main

import (
	"slices"
	"testing"

	"flume-agent/flume/flumetest"
)

func TestPseudonymizeKeepsTheContract(t *testing.T) {
	flumetest.TestInterceptor(t, flumetest.NewRig(t, "key = k"), pseudonymizeInterceptor, flumetest.Samples("user", "ada"))
}

func TestPseudonymizeReplacesOnlyItsHeader(t *testing.T) {
	interceptor := flumetest.Open(t, flumetest.NewRig(t, "key = Jefe"), pseudonymizeInterceptor)
	// The key, this value and their hash are a test case of RFC 4231.
	batch := flumetest.Batch(flumetest.Event("a", "user", "what do ya want for nothing?", "host", "h"), flumetest.Event("b"))
	if err := interceptor.Intercept(t.Context(), batch); err != nil {
		t.Fatal(err)
	}
	if got := flumetest.Texts(batch.Events); !slices.Equal(got, []string{"{host=h, user=5bdcc146bf60754e} a", "{} b"}) {
		t.Errorf("got %q", got)
	}
}
