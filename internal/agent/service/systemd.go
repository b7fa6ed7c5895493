package service

import (
	"context"
	"fmt"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"flume-agent/internal/routine"
)

// Messages to systemd.
const (
	ready             = daemon.SdNotifyReady + "\nSTATUS=Running"
	readyAfterFailure = daemon.SdNotifyReady + "\nSTATUS=Running the previous configuration; the last reload failed"
	stopping          = daemon.SdNotifyStopping + "\nSTATUS=Draining"
)

// reloading carries the time, by which Type=notify-reload matches it to its own signal.
func reloading() string {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // Every Linux has this clock.
	return fmt.Sprintf("%s\nMONOTONIC_USEC=%d", daemon.SdNotifyReloading, now.Nano()/1000)
}

// notify does nothing outside systemd.
func (s *service) notify(message string) {
	if _, err := daemon.SdNotify(false, message); err != nil {
		s.Log.Warn("cannot notify systemd", zap.Error(err))
	}
}

// feedWatchdog tells systemd that the agent is alive for as long as the monitor's probe keeps returning.
func (s *service) feedWatchdog() (stop func()) {
	timeout, _ := daemon.SdWatchdogEnabled(false)
	ctx, cancel := context.WithCancel(context.Background())
	feeding := routine.Group{OnPanic: s.logPanic}
	feeding.Go(func() {
		// Without a watchdog the timeout is 0, and there are no ticks.
		for tick := time.Tick(timeout / 3); ; {
			select {
			case <-tick:
				s.monitor.Probe()
				_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog) // systemd acts on the silence.
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		feeding.Wait()
	}
}
