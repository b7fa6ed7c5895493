// Package service is the life of an agent's process: start, reloads, signals, systemd and stop.
package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"flume-agent/internal/agent"
	"flume-agent/internal/config"
	"flume-agent/internal/config/provider"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/observe/control"
	"flume-agent/internal/observe/logging"
	"flume-agent/internal/observe/monitor"
	"flume-agent/internal/observe/overview"
	"flume-agent/internal/routine"
)

// Options is the agent command's flags.
type Options struct {
	Agent   agent.Options
	Log     *logging.Log
	Version string
	// Java is the host of the Java types among Agent.Types. Run closes it.
	Java   *jvm.Host
	Layers provider.Layers
	// Backup is unused if it has no folder.
	Backup provider.Backup
	// Watch turns on reloads by file change and poll. SIGHUP always reloads.
	Watch        bool
	PollInterval time.Duration
}

type service struct {
	Options
	agent   *agent.Agent
	monitor *monitor.Monitor
	// tried is the configuration that was last loaded, whether or not it ran.
	tried provider.Snapshot
}

// Run runs an agent until ctx ends, then drains it.
func Run(ctx context.Context, o Options) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	s := &service{Options: o, agent: agent.New(o.Agent)}
	s.monitor = monitor.New(s.agent.Status, s.agent.Metrics(), o.Version, o.Layers.Files()...)
	s.monitor.Others = o.Java.Metrics
	defer o.Java.Close(context.Background())
	// A JVM that hangs while it starts must not hold up a stop either.
	defer context.AfterFunc(ctx, s.limitJava)()
	defer s.limitJava()
	plan, documents, err := s.firstPlan(ctx)
	if err != nil {
		return err
	}
	stopMonitor, err := s.monitor.Serve(o.Agent.System, o.Log.Logger)
	if err != nil {
		return err
	}
	defer stopMonitor()
	if err := s.apply(plan, documents); err != nil {
		return err
	}
	unmapStartPages()
	channels := control.Channels{Agent: s.agent.Mending(), Files: o.Layers.Files()}
	if stopControl, err := control.Serve(o.Agent.System, s.agent.Status, s.monitor.Report, channels); err != nil {
		o.Log.Warn("the commands that use the agent's socket, such as status and tap, are not available", zap.Error(err))
	} else {
		defer stopControl()
	}
	defer s.monitor.Record(s.logPanic)()
	defer s.feedWatchdog()()
	defer s.collectSooner()()

	s.monitor.SetPhase(overview.Running)
	s.notify(ready)
	o.Log.Info("agent started", zap.String("agent", plan.Agent), zap.String("version", o.Version))
	return s.runUntilStopped(ctx, hangups)
}

// stopOvertime is how long after the drain time the process waits for components
// that do not return. With the default drain time it ends before systemd would kill it.
const stopOvertime = 30 * time.Second

func (s *service) runUntilStopped(ctx context.Context, hangups <-chan os.Signal) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	beginStop, result := sync.OnceFunc(s.beginStop), make(chan error, 1)
	new(routine.Group).Go(func() {
		err := s.serve(ctx, hangups)
		stop()
		beginStop()
		s.agent.Stop()
		result <- err
	})
	<-ctx.Done()
	beginStop()
	select {
	case err := <-result:
		s.Log.Info("agent stopped")
		return err
	case <-time.After(s.Agent.DrainTimeout + stopOvertime):
		s.logUnfinished()
		return errors.New("a component did not stop in time, so the agent ends as in a crash")
	}
}

func (s *service) logUnfinished() {
	for _, c := range s.agent.Status().Components {
		if c.Metrics.Value("StopTime") == 0 {
			s.Log.Error("has not stopped", zap.String(strings.ToLower(string(c.Kind)), c.Name),
				zap.String("state", string(c.State())), zap.Float64("queuedEvents", c.Metrics.Value("ChannelSize")))
		}
	}
}

// beginStop does not wait for a reload, so that the two share one drain time.
func (s *service) beginStop() {
	s.agent.BeginStop()
	s.limitJava()
	s.monitor.SetPhase(overview.Stopping)
	s.notify(stopping)
	s.Log.Info("stopping", zap.Duration("drainTimeout", s.Agent.DrainTimeout))
}

// limitJava keeps plugins from stretching a stop. They get a second after the drain to commit and to stop,
// of which those that hang may use up only a little.
func (s *service) limitJava() {
	s.Java.HurryAfter(s.Agent.DrainTimeout + time.Second/5)
	s.Java.KillAfter(s.Agent.DrainTimeout + time.Second)
}

func (s *service) firstPlan(ctx context.Context) (*agent.Plan, []config.Document, error) {
	s.tried = s.Layers.Snapshot(ctx)
	plan, err := s.plan(ctx, s.tried)
	if err == nil || s.Backup.Folder == "" {
		return plan, s.tried.Documents, err
	}
	s.Log.Warn("starting from the backup of the configuration", zap.String("folder", s.Backup.Folder), zap.Error(err))
	s.monitor.Reloaded(err)
	saved := s.Backup.Of(s.Layers).Snapshot(ctx)
	plan, backupErr := s.plan(ctx, saved)
	if backupErr != nil {
		return nil, nil, fmt.Errorf("%w; and as for its backup: %w", err, backupErr)
	}
	return plan, saved.Documents, nil
}

// plan checks a configuration, and logs the findings as check prints them.
func (s *service) plan(ctx context.Context, snapshot provider.Snapshot) (*agent.Plan, error) {
	if snapshot.Err != nil {
		return nil, snapshot.Err
	}
	s.Java.Planning()
	plan, report := s.agent.Plan(ctx, snapshot.Documents)
	for _, d := range report.Diagnostics() {
		s.Log.Log(levels[d.Severity], d.String())
	}
	if plan == nil {
		s.Java.StopIfUnused() // The next try may come with the jar that is missing.
	}
	return plan, report.Err()
}

func (s *service) apply(plan *agent.Plan, documents []config.Document) error {
	s.Log.Hide(plan.Secrets)
	if err := s.agent.Apply(plan); err != nil {
		return plan.Secrets.RedactError(err)
	}
	s.Java.Applied()
	if s.Backup.Folder != "" {
		if err := s.Backup.Save(documents); err != nil {
			s.Log.Warn("cannot back up the configuration", zap.Error(err))
		}
	}
	return nil
}

func (s *service) logPanic(err error) { routine.LogPanic(s.Log.Logger, err) }

// serve reloads until ctx ends, or a reload leaves nothing that can run.
func (s *service) serve(ctx context.Context, hangups <-chan os.Signal) error {
	watching := routine.Group{OnPanic: s.logPanic}
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes := make(chan provider.Snapshot)
	if first := s.tried; s.Watch {
		watching.Go(func() { s.Layers.Watch(ctx, first, s.PollInterval, logging.Throttle(s.Log.Logger), changes) })
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-s.agent.Crashed():
			if err := s.restore(ctx); err != nil {
				return err
			}
			continue
		case <-hangups:
			if err := s.Log.Reopen(); err != nil {
				s.Log.Error("goes on with the old log file", zap.Error(err))
			}
			s.tried = s.Layers.Snapshot(ctx)
		case snapshot := <-changes:
			if snapshot.Same(s.tried) {
				continue
			}
			s.tried = snapshot
		}
		if err := s.reload(ctx); errors.Is(err, agent.ErrCannotRestore) {
			return err
		}
	}
	return nil
}

// restore replaces a channel that has panicked, after a pause in case it does so again at once.
func (s *service) restore(ctx context.Context) error {
	if !routine.Sleep(ctx, time.Second) {
		return nil
	}
	return s.agent.Restore()
}

func (s *service) reload(ctx context.Context) error {
	s.notify(reloading())
	s.monitor.Reloading()
	plan, err := s.plan(ctx, s.tried)
	if err == nil {
		err = s.apply(plan, s.tried.Documents)
	}
	s.monitor.Reloaded(err)
	state := ready
	if err != nil {
		s.Log.Error("reload failed; the previous configuration stays", zap.Error(err))
		state = readyAfterFailure
	} else {
		s.Log.Info("configuration reloaded")
	}
	if ctx.Err() == nil {
		s.notify(state)
	}
	return err
}

var levels = map[config.Severity]zapcore.Level{config.Note: zap.InfoLevel, config.Warning: zap.WarnLevel, config.Error: zap.ErrorLevel}
