package cli

import (
	"reflect"
	"testing"

	"flume-agent/internal/config"
)

func TestBuiltInOptionsPassTheCheckOfAnOutsideType(t *testing.T) {
	for _, spec := range builtInTypes(nil) {
		options := spec.(interface{ Options() reflect.Type }).Options()
		if err := config.CheckOptions(options); err != nil {
			t.Errorf("%s: %v", options, err)
		}
	}
}
