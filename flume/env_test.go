package flume_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"flume-agent/flume"
)

func TestGuardTurnsAPanicIntoACrash(t *testing.T) {
	var crashes []string
	env := flume.Env{Crash: func(err error) { crashes = append(crashes, err.Error()) }}
	env.Guard(func() {})
	env.Guard(func() { panic("oops") })
	if !slices.Equal(crashes, []string{"panic: oops"}) {
		t.Errorf("got %q", crashes)
	}
}

func TestVerdictsLeavesItsArgumentAlone(t *testing.T) {
	cause := errors.New("too long")
	original := flume.EventErrors{{Index: 1, Err: cause, Rejected: true}}
	got := flume.Verdicts(fmt.Errorf("wrapped: %w", original), 10, 13)
	if !slices.Equal(got, flume.EventErrors{{Index: 11, Err: cause, Rejected: true}}) || original[0].Index != 1 {
		t.Errorf("got %#v from %#v", got, original)
	}
}

func TestASecretStaysHidden(t *testing.T) {
	options := struct{ Password flume.Secret }{"hunter2"}
	encoded, err := json.Marshal(options)
	if err != nil {
		t.Fatal(err)
	}
	logged, err := zapcore.NewJSONEncoder(zapcore.EncoderConfig{}).EncodeEntry(zapcore.Entry{},
		[]zap.Field{zap.Any("options", options), zap.Any("password", options.Password)})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{string(encoded), logged.String(), fmt.Sprintf("%v %#[1]v", options)} {
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "[secret]") {
			t.Errorf("got %s", text)
		}
	}
}
