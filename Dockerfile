ARG BUILD_IMAGE=docker.io/library/golang:1.26
# The exec source needs programs to run: for a shell, use an image such as docker.io/library/busybox.
# Java plugins need a JRE, from an image such as docker.io/library/eclipse-temurin:17-jre.
ARG RUNTIME_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cli cli
COPY cmd cmd
COPY flume flume
COPY internal internal
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X flume-agent/cli.version=${VERSION}" -o /out/flume-agent ./cmd/flume-agent \
 && mkdir -p /out/data /out/root && mkdir -m 1777 /out/root/tmp

# The time zones are in the binary.
FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/root/ /
COPY --from=build --chown=65532:65532 /out/data /var/lib/flume-agent
COPY --from=build /out/flume-agent /usr/bin/flume-agent
COPY packaging/flume.conf /etc/flume-agent/flume.conf
ENV HOME=/var/lib/flume-agent USER=flume-agent FLUME_BIND=0.0.0.0
USER 65532:65532
WORKDIR /var/lib/flume-agent
VOLUME /var/lib/flume-agent
EXPOSE 44444 41414
HEALTHCHECK --interval=30s --timeout=5s --start-period=1m CMD ["/usr/bin/flume-agent", "health"]
ENTRYPOINT ["/usr/bin/flume-agent"]
CMD ["agent", "-f", "/etc/flume-agent/flume.conf", "-Dflume.monitoring.type=http", "-Dflume.monitoring.port=41414", "-Dflume.monitoring.bind=0.0.0.0"]
