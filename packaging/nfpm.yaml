# The .deb and the .rpm. packaging.mk sets ARCH, BINARY and VERSION.
name: flume-agent
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
maintainer: The flume-agent project
description: |-
  Collects and ships log events; a replacement for Apache Flume
  One static binary that runs Apache Flume 1.11 configurations.
contents:
  - src: ${BINARY}
    dst: /usr/bin/flume-agent
    expand: true
    file_info: {mode: 0755}
  # Off the PATH, so that the package can be installed beside Flume.
  - src: /usr/bin/flume-agent
    dst: /usr/lib/flume-agent/bin/flume-ng
    type: symlink
  - src: packaging/flume-agent.service
    dst: /usr/lib/systemd/system/flume-agent.service
    file_info: {mode: 0644}
  - dst: /etc/flume-agent
    type: dir
  - src: packaging/flume.conf
    dst: /etc/flume-agent/flume.conf
    type: config|noreplace
    file_info: {mode: 0644}
  - src: packaging/flume-agent.default
    dst: /etc/default/flume-agent
    type: config|noreplace
    file_info: {mode: 0600}
  - src: packaging/monitoring/alerts.yml
    dst: /usr/share/flume-agent/alerts.yml
    file_info: {mode: 0644}
  - src: packaging/monitoring/dashboard.json
    dst: /usr/share/flume-agent/dashboard.json
    file_info: {mode: 0644}
  - src: docs
    dst: /usr/share/doc/flume-agent
    type: tree
scripts:
  postinstall: packaging/postinstall.sh
  preremove: packaging/preremove.sh
  postremove: packaging/postremove.sh
overrides:
  deb:
    depends: [passwd]
    recommends: [ca-certificates]
  rpm:
    depends: [/usr/sbin/useradd]
    recommends: [ca-certificates]
