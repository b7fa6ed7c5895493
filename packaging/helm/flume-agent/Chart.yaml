apiVersion: v2
name: flume-agent
description: Ships each node's container logs, or collects the events of other agents
version: 0.1.0
