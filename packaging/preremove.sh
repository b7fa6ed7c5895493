#!/bin/sh
set -e

# dpkg says "remove" and rpm says "0" when this is no upgrade.
case "$1" in remove | 0)
	if [ -d /run/systemd/system ]; then
		systemctl disable --now flume-agent.service
	fi
	;;
esac
