// Package avroclient is the avro-client command: it sends lines of text to an RPC source.
package avroclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/net/rpc/rpcclient"
	"flume-agent/internal/observe/metrics"
)

// flumeBatchSize is what Flume's command uses with --host. It fits any channel that took its batches.
const flumeBatchSize = 5

// Job is one run of the command.
type Job struct {
	// PropertiesFile, if set, replaces Host and Port.
	Host           string
	Port           uint16
	PropertiesFile string
	// The input is File, or else Dir, or else Stdin.
	File, Dir  string
	Stdin      io.Reader
	HeaderFile string

	System flume.System
	Log    *zap.Logger
}

// Run sends the whole input, and stops at the first error.
func (j Job) Run(ctx context.Context) error {
	headers, err := readHeaders(j.HeaderFile)
	if err != nil {
		return fmt.Errorf("--headerFile: %w", err)
	}
	sink, err := j.newSink()
	if err != nil {
		return err
	}
	defer sink.Close(context.Background())
	s := sender{sink, headers}
	switch {
	case j.File != "":
		return s.sendFile(ctx, j.File)
	case j.Dir != "":
		return s.sendFolder(ctx, j.Dir)
	}
	return s.sendLines(ctx, "standard input", j.Stdin)
}

func (j Job) newSink() (flume.Sink, error) {
	var documents []config.Document
	if j.PropertiesFile != "" {
		text, err := os.ReadFile(j.PropertiesFile)
		if err != nil {
			return nil, fmt.Errorf("--rpcProps: %w", err)
		}
		documents = append(documents, config.Document{Name: j.PropertiesFile, Text: text})
	} else if j.Host == "" || j.Port == 0 {
		return nil, errors.New("give both --host and --port, or --rpcProps")
	}
	spec := flume.Define(flume.Info{}, func(o rpcclient.AvroOptions, env *flume.Env) (*rpcclient.Sink, error) {
		if j.PropertiesFile == "" {
			o.Hostname, o.Port, o.BatchSize = j.Host, int(j.Port), flumeBatchSize
		}
		return rpcclient.NewAvro(o, env)
	})
	report := config.NewReport()
	keys := config.Parse(documents, report).Section("", report)
	sink, _ := registry.Build(spec, &flume.Env{System: j.System, Log: j.Log, Metrics: metrics.NewSet()}, keys, nil)
	if err := report.Err(); err != nil {
		return nil, err
	}
	keys.WarnUnknown()
	for _, d := range report.Diagnostics() {
		if d.Severity == config.Warning {
			j.Log.Warn(d.String())
		}
	}
	return sink, nil
}

// readHeaders does not use package config, which would drop a header with an empty value.
func readHeaders(path string) (flume.Headers, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(withoutBOM(file))
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not UTF-8", path)
	}
	pairs, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var headers flume.Headers
	for _, key := range pairs.Keys() {
		headers = append(headers, flume.Header{Key: key, Value: strings.TrimSpace(pairs.GetString(key, ""))})
	}
	return headers, nil
}
