package registry_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/config/registry"
)

func named[T any](name string, aliases ...string) flume.Spec[T] {
	return flume.Define(flume.Info{Name: name, Aliases: aliases}, func(struct{}, *flume.Env) (component T, _ error) { return component, nil })
}

var builtIn = []flume.Type{
	named[flume.Source]("avro"), named[flume.Sink]("avro", "org.apache.flume.sink.AvroSink"),
	named[flume.Sink]("file_roll"), named[flume.Interceptor]("static"),
}

func expectPhrase(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

func TestFindGoesByKindAndByAnyNameInAnyCase(t *testing.T) {
	for _, name := range []string{"avro", "AVRO", "org.apache.flume.sink.avrosink"} {
		if spec, err := registry.Find[flume.Sink](builtIn, name); err != nil || len(spec.Aliases) != 1 {
			t.Errorf("%s gives %v, %v", name, spec.Info, err)
		}
	}
}

func TestAnUnknownTypeComesWithAHint(t *testing.T) {
	for name, want := range map[string]string{
		"file_rol":      `unknown type "file_rol"; did you mean "file_roll"?`,
		"static":        "the types are avro, file_roll",
		"com.acme.Sink": "a channel or a sink processor cannot be a Java class; the types are",
		"java:Sink":     "cannot be a Java class",
	} {
		_, err := registry.Find[flume.Sink](builtIn, name)
		expectPhrase(t, err, want)
	}
}

func TestWhatIsNotBuiltInMayBeAJavaClass(t *testing.T) {
	types, err := registry.Extend(append([]flume.Type{named[flume.Sink]("java", "hbase2", "irc")}, builtIn...), []flume.Type{named[flume.Sink]("irc")})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"org.apache.flume.sink.AvroSink":      "avro",
		"JAVA:org.apache.flume.sink.AvroSink": "java:org.apache.flume.sink.AvroSink",
		"com.acme.Sink":                       "java:com.acme.Sink",
		"outer$inner":                         "java:outer$inner",
		"WarehouseSink":                       "java:WarehouseSink",
		"HBASE2":                              "java:HBASE2",
		"irc":                                 "irc",
		"File_Rol":                            `unknown type "File_Rol"; did you mean "file_roll"?`,
		"hbase3":                              `unknown type "hbase3"; did you mean "hbase2"?`,
		"warehouse":                           `unknown type "warehouse"; the types are avro, file_roll, irc, hbase2`,
	} {
		spec, err := registry.Find[flume.Sink](types, name)
		if got := spec.Name; err != nil && !strings.HasPrefix(err.Error(), want) || err == nil && got != want {
			t.Errorf("%s gives %q and %v, want %s", name, got, err, want)
		}
	}
}

func TestExtendAddsEveryPublicKind(t *testing.T) {
	extra := []flume.Type{
		named[flume.Source]("own"), named[flume.Sink]("own"), named[flume.Interceptor]("own"),
		named[flume.Selector]("own"), named[flume.Serializer]("avro"),
	}
	types, err := registry.Extend(builtIn, extra)
	if err != nil || len(types) != len(builtIn)+len(extra) {
		t.Fatalf("got %d types and %v", len(types), err)
	}
	if _, err := registry.Find[flume.Selector](types, "own"); err != nil {
		t.Error(err)
	}
}

func TestExtendRefusesWhatCannotWork(t *testing.T) {
	notAStruct := flume.Define(flume.Info{Name: "own"}, func(string, *flume.Env) (flume.Sink, error) { return nil, nil })
	for want, extra := range map[string][]flume.Type{
		"it has no name": {named[flume.Sink]("")},
		`the name "AVRO" is taken by the type avro`: {named[flume.Sink]("own", "AVRO")},
		`the name "own" is taken`:                   {named[flume.Sink]("own"), named[flume.Sink]("own")},
		"must be a struct":                          {notAStruct},
		"its constructor must return flume.Source":  {named[*strings.Builder]("own")},
		"cannot add a <nil>":                        {nil},
	} {
		_, err := registry.Extend(builtIn, extra)
		expectPhrase(t, err, want)
	}
}

func sinkWith[O any]() flume.Type {
	return flume.Define(flume.Info{Name: "own"}, func(O, *flume.Env) (flume.Sink, error) { return nil, io.EOF })
}

type tree struct {
	Branches map[string]tree `key:"branches.*"`
}

func TestExtendRefusesOptionsThatCannotBeDecoded(t *testing.T) {
	for want, extra := range map[string]flume.Type{
		"the options of own: field Port: it has no key tag": sinkWith[struct{ Port int }](),
		"field Peer: field Port: it has no key tag":         sinkWith[struct{ Peer struct{ Port int } }](),
		"field Port: an option cannot be a uint16": sinkWith[struct {
			Port uint16 `key:"port"`
		}](),
		"field Ports: an option cannot be a [][]int": sinkWith[struct {
			Ports [][]int `key:"ports"`
		}](),
		"field Ports: an option cannot be a map[int]int": sinkWith[struct {
			Ports map[int]int `key:"ports.*"`
		}](),
		`field Ports: the key of a map must end in ".*"`: sinkWith[struct {
			Ports map[string]int `key:"ports"`
		}](),
		`field Port: a key that ends in ".*" needs a map`: sinkWith[struct {
			Port int `key:"port.*"`
		}](),
		`field Port: bad default: "http" is not a whole number`: sinkWith[struct {
			Port int `key:"port" default:"http"`
		}](),
		"field Port: bad default: must be at most 9": sinkWith[struct {
			Port *int `key:"port" default:"10" max:"9"`
		}](),
		`field Port: the limit "64k" is not a number`: sinkWith[struct {
			Port int `key:"port" max:"64k"`
		}](),
		"field Branches: registry_test.tree contains itself": sinkWith[tree](),
	} {
		_, err := registry.Extend(builtIn, []flume.Type{extra})
		expectPhrase(t, err, want)
	}
}

func TestAConstructorMustReturnSomething(t *testing.T) {
	const want = "error: x: the constructor of the type own returned neither a component nor an error"
	type sink struct{ flume.Sink }
	nilPointer := flume.Define(flume.Info{Name: "own"}, func(struct{}, *flume.Env) (flume.Sink, error) { return (*sink)(nil), nil })
	expectPhrase(t, flumetest.Diagnose(flumetest.NewRig(t, ""), nilPointer), want)
	expectPhrase(t, flumetest.Diagnose(flumetest.NewRig(t, ""), named[flume.Source]("own")), want)
	expectPhrase(t, flumetest.Diagnose(flumetest.NewRig(t, ""), named[flume.Serializer]("own")), want)
}

func TestBuildReportsEveryWayThatAConstructorFails(t *testing.T) {
	for want, construct := range map[string]func(*flume.Env) error{
		"panic: oops":     func(*flume.Env) error { panic("oops") },
		"no such folder":  func(*flume.Env) error { return errors.New("no such folder") },
		"x.port: is even": func(*flume.Env) error { return flume.Invalidf("port", "is even") },
		"x.host: is odd":  func(env *flume.Env) error { env.Config.Errorf("host", "is odd"); return nil },
	} {
		rig := flumetest.NewRig(t, "")
		flumetest.Diagnose(rig, flume.Define(flume.Info{}, func(_ struct{}, env *flume.Env) (flume.Sink, error) { return nil, construct(env) }))
		expectPhrase(t, rig.Err(), want)
	}
}

func TestASerializerGetsTheKeysBelowItsOption(t *testing.T) {
	type sinkOptions struct {
		Format flume.Config `key:"format" default:"table"`
	}
	type tableOptions struct {
		Width int `key:"width" default:"80"`
	}
	for keys, want := range map[string]string{
		"":                                "width 80, built true, ",
		"format.width = 3":                "width 3, built true, ",
		"format.width = wide":             "width 0, built false, test.conf:1: error: x.format.width",
		"format = tabel\nformat.width= 3": `width 0, built false, test.conf:1: error: x.format: unknown type "tabel"; did you mean "table"?`,
	} {
		width, built := 0, false
		rig := flumetest.NewRig(t, keys)
		rig.Types = []flume.Type{flume.Define(flume.Info{Name: "table"}, func(o tableOptions, _ *flume.Env) (flume.Serializer, error) {
			width = o.Width
			return flume.Serializer{NewEncoder: func(io.Writer) (flume.Encoder, error) { return nil, io.EOF }}, nil
		})}
		findings := flumetest.Diagnose(rig, flume.Define(flume.Info{}, func(o sinkOptions, env *flume.Env) (flume.Sink, error) {
			_, built = env.Serializer(o.Format)
			return nil, nil
		}))
		expectPhrase(t, fmt.Sprintf("width %d, built %t, %s", width, built, findings), want)
		if strings.Contains(findings, "warning") {
			t.Errorf("%q also draws a warning: %s", keys, findings)
		}
	}
}
