#!/bin/sh
# A first install starts nothing, since Flume may still hold the ports and folders.
set -e

if ! getent passwd flume-agent >/dev/null; then
	useradd --system --user-group --home-dir /var/lib/flume-agent --no-create-home \
		--shell /usr/sbin/nologin --comment "flume-agent service" flume-agent
fi
install -d -o flume-agent -g flume-agent -m 0750 /var/lib/flume-agent

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart flume-agent.service || echo "flume-agent did not restart: see journalctl -u flume-agent" >&2
fi
