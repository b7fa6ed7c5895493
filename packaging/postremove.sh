#!/bin/sh
# The user and /var/lib/flume-agent stay, even on a purge: the folder may hold undelivered events.
set -e

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
