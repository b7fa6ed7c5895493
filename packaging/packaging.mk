# Releases and installing. The Makefile includes this file, and defines VERSION, BUILD and the build target.

ARCHES ?= amd64 arm64
DIST ?= dist
NFPM ?= $(GO) run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.0
PREFIX ?= $(if $(or $(DESTDIR),$(shell test -w /usr/local/bin && echo writable)),/usr/local,$(HOME)/.local)

# A package's version starts with a digit and has no hyphen. A build without a tag sorts before every release.
PACKAGE_VERSION = $(shell echo '$(VERSION)' | sed -E 's/^v//; s/-/+/g; /^[0-9]+\./! s/^/0.0.0~/')

# $(call install-tree,BINARY,FOLDER,PREFIX) lays the files out in FOLDER, for use from PREFIX.
define install-tree
install -D -m 755 $(1) "$(2)/bin/flume-agent"
install -D -m 644 -t "$(2)/share/flume-agent" packaging/flume.conf packaging/monitoring/alerts.yml packaging/monitoring/dashboard.json
install -D -m 644 packaging/flume-agent.sysusers "$(2)/lib/sysusers.d/flume-agent.conf"
sed 's|/usr/bin/flume-agent|"$(3)/bin/flume-agent"|' packaging/flume-agent.service | \
	install -D -m 644 /dev/stdin "$(2)/lib/systemd/system/flume-agent.service"
endef

.PHONY: dist install uninstall

dist: ## Build tarballs, .deb and .rpm packages in dist/
	rm -f $(DIST)/flume-agent[-_]*.tar.gz $(DIST)/flume-agent_*.deb $(DIST)/flume-agent-*.rpm
	$(MAKE) $(ARCHES:%=dist-%)
	cd $(DIST) && sha256sum *.tar.gz *.deb *.rpm > SHA256SUMS

dist-%: RELEASE = flume-agent-$(PACKAGE_VERSION)-linux-$*
dist-%:
	GOOS=linux GOARCH=$* $(BUILD) -o $(DIST)/linux-$*/flume-agent ./cmd/flume-agent
	ARCH=$* BINARY=$(DIST)/linux-$*/flume-agent VERSION=$(PACKAGE_VERSION) $(NFPM) package -f packaging/nfpm.yaml -p deb -t $(DIST)
	ARCH=$* BINARY=$(DIST)/linux-$*/flume-agent VERSION=$(PACKAGE_VERSION) $(NFPM) package -f packaging/nfpm.yaml -p rpm -t $(DIST)
	$(call install-tree,$(DIST)/linux-$*/flume-agent,$(DIST)/$(RELEASE),/usr/local)
	mkdir -p $(DIST)/$(RELEASE)/share/doc
	cp -R docs $(DIST)/$(RELEASE)/share/doc/flume-agent
	tar -C $(DIST) --owner=0 --group=0 --mode=go-w,a+rX -czf $(DIST)/$(RELEASE).tar.gz $(RELEASE)
	rm -r $(DIST)/$(RELEASE) $(DIST)/linux-$*

install: build ## Install under PREFIX: /usr/local, or ~/.local for a user who cannot write there
	$(call install-tree,bin/flume-agent,$(DESTDIR)$(PREFIX),$(PREFIX))

uninstall: ## Remove what install put under PREFIX
	rm -rf $(foreach file,bin/flume-agent share/flume-agent lib/sysusers.d/flume-agent.conf lib/systemd/system/flume-agent.service,"$(DESTDIR)$(PREFIX)/$(file)")
