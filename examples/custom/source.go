package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"flume-agent/flume"
)

var changefeedSource = flume.Define(flume.Info{
	Name:       "changefeed",
	Help:       "Polls a web service for its changes. GET URL/ID must return a JSON array of the next few changes after that one.",
	Replayable: true,
}, func(o changefeedOptions, env *flume.Env) (flume.Source, error) {
	if !strings.HasPrefix(o.URL, "http://") && !strings.HasPrefix(o.URL, "https://") {
		return nil, flume.Invalidf("url", "must begin with http:// or https://")
	}
	o.PositionFile = env.StatePath("positionFile", o.PositionFile)
	return &changefeed{changefeedOptions: o, env: env, client: http.Client{Transport: &http.Transport{}, Timeout: o.Timeout}}, nil
})

type changefeedOptions struct {
	URL          string        `key:"url" required:"true" help:"The address of the feed."`
	PositionFile string        `key:"positionFile" required:"true" help:"Where the ID of the last change that is safe is kept."`
	Timeout      time.Duration `key:"timeout" default:"10000" unit:"ms" min:"1" help:"How long one request may take."`
	flume.Backoff
}

type change struct {
	ID   int64  `json:"id"`
	User string `json:"user"`
	Text string `json:"text"`
}

type changefeed struct {
	changefeedOptions
	env    *flume.Env
	client http.Client
	// read is the ID of the last change that was put, and safe that of the last one that a crash cannot lose.
	read, safe int64
	ledger     flume.Ledger[int64]
}

func (s *changefeed) Open(context.Context) error {
	// After a reload the channels still hold what the last instance read, so go on from there.
	if last, ok := s.env.Predecessor.(*changefeed); ok && last.URL == s.URL && last.PositionFile == s.PositionFile {
		s.read, s.safe, s.ledger = last.read, last.safe, last.ledger
		return nil
	}
	text, err := os.ReadFile(s.PositionFile)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(filepath.Dir(s.PositionFile), 0o700)
	} else if err != nil {
		return err
	}
	if _, err := fmt.Sscan(string(text), &s.safe); err != nil {
		return fmt.Errorf("%s holds no position: %w", s.PositionFile, err)
	}
	s.read = s.safe
	return nil
}

// Run simply returns an error. The agent logs it, and starts another instance after a wait.
func (s *changefeed) Run(ctx context.Context, out flume.Output) error {
	return flume.Poll(ctx, s.Backoff, func() (bool, error) {
		if err := s.save(); err != nil {
			return false, err
		}
		changes, err := s.fetch(ctx)
		if len(changes) == 0 || err != nil {
			return false, err
		}
		batch := flume.NewBatch(len(changes))
		for _, c := range changes {
			batch.Add(flume.Headers{{Key: "user", Value: c.User}}, []byte(c.Text))
		}
		receipt, err := out.Put(ctx, batch)
		if err != nil {
			return false, err
		}
		s.read = changes[len(changes)-1].ID
		s.ledger.Add(receipt, s.read)
		return true, nil
	})
}

func (s *changefeed) fetch(ctx context.Context) (changes []change, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s/%d", s.URL, s.read), nil)
	if err != nil {
		return nil, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the feed answered %s", response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&changes)
	return changes, err
}

// save stores the position as far as it is safe, and goes back to it if a channel has given up events.
func (s *changefeed) save() error {
	safe, moved := s.ledger.Advance()
	if moved {
		s.safe = safe
	}
	if oldest := s.ledger.Oldest(); oldest != nil && oldest.Err() != nil {
		s.read, s.ledger = s.safe, flume.Ledger[int64]{}
	}
	if !moved {
		return nil
	}
	return writeFile(s.PositionFile, fmt.Appendln(nil, s.safe))
}

func (s *changefeed) Close(context.Context) error {
	s.client.CloseIdleConnections()
	return s.save()
}
