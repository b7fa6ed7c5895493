package serializer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/avro"
	"flume-agent/internal/store/dfs"
)

const (
	maxSchemaSize = 4 << 20
	fetchTimeout  = 30 * time.Second
	// schemaTTL is how long new files go without reading a URL again, since what is there may be updated.
	schemaTTL  = time.Minute
	maxSchemas = 256
)

type schemaSource struct {
	text             string
	isURL, fromEvent bool
}

type schema struct {
	*avro.Schema
	text     string
	loadedAt time.Time
}

// schemaStore loads schemas, and keeps the recent ones.
type schemaStore struct {
	system flume.System
	// open reads a file with the sink's own login. It may be nil.
	open func(url string) (io.ReadCloser, error)
	log  *zap.Logger

	mu     sync.Mutex
	recent map[schemaSource]*schema
}

// get fails with fs.ErrInvalid or fs.ErrNotExist when the source itself is wrong.
func (s *schemaStore) get(source schemaSource) (*schema, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.recent[source]; ok && time.Since(known.loadedAt) < schemaTTL {
		return known, nil
	}
	if source.text == "" {
		return nil, fmt.Errorf("the event has no %s or %s, and schemaURL is not set", urlHeader, literalHeader)
	}
	text := []byte(source.text)
	if source.isURL {
		var err error
		text, err = s.fetch(source.text)
		if err != nil {
			return nil, err
		}
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	parsed, err := avro.ParseSchema(text)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", fs.ErrInvalid, err)
	}
	// Libraries differ in what they take, so this is no reason to reject events.
	if err := parsed.Check(); err != nil {
		s.log.Warn("some Avro readers may refuse the files of this schema", zap.String("reason", fmt.Sprintf("%.500s", err)))
	}
	if s.recent == nil || len(s.recent) >= maxSchemas {
		s.recent = map[schemaSource]*schema{}
	}
	s.recent[source] = &schema{parsed, string(text), time.Now()}
	return s.recent[source], nil
}

func (s *schemaStore) fetch(location string) ([]byte, error) {
	open := download
	if scheme, _, _ := strings.Cut(strings.ToLower(location), ":"); scheme != "http" && scheme != "https" {
		open = s.open
	}
	if open == nil {
		mounts := dfs.NewMounts(dfs.Settings{System: s.system, Timeout: fetchTimeout})
		defer mounts.Close()
		open = mounts.Open
	}
	r, err := open(location)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, maxSchemaSize+1))
	if len(text) > maxSchemaSize {
		return nil, fmt.Errorf("%w: the schema is over %d bytes", fs.ErrInvalid, maxSchemaSize)
	}
	return text, err
}

// download leaves the URL out of its errors: it may hold a password.
func download(location string) (io.ReadCloser, error) {
	request, err := http.NewRequest(http.MethodGet, location, nil)
	if err != nil || request.URL.Host == "" {
		return nil, fmt.Errorf("%w: the URL is malformed", fs.ErrInvalid)
	}
	request.Close = true
	reply, err := (&http.Client{Timeout: fetchTimeout}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, err
	}
	if reply.StatusCode == http.StatusOK {
		return reply.Body, nil
	}
	_ = reply.Body.Close()
	if reply.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s: %w", request.URL.Host, fs.ErrNotExist)
	}
	return nil, fmt.Errorf("%s answered %d", request.URL.Host, reply.StatusCode)
}
