# "daemonset" reads the container logs on every node. "collector" is a StatefulSet that takes events from other agents.
mode: daemonset

# Build it from the project's Dockerfile, and push it to a registry of yours.
image:
  repository: flume-agent
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Keys that add to or override those of the mode's flow in flows/, whose parts are a1, r1, c1 and k1.
# Setting a1.sinks.k1.type replaces the flow's sink. This goes into a ConfigMap, so keep secrets out.
config: ""
# If false, config is the whole configuration.
builtInFlow: true
# More flags for the agent.
args: []

daemonset:
  collectorHost: flume-collector
  collectorPort: 4141
  # Mounted read-only at the same paths, since the links in /var/log/containers are absolute. The second is for Docker.
  hostPaths: [/var/log, /var/lib/docker/containers]
  # Positions and queued events are kept on each node, in NAMESPACE/RELEASE below this.
  statePath: /var/lib/flume-agent-pods

collector:
  replicas: 1
  # The Service's TCP ports, by name. The built-in flow listens on the one named avro. Set a port to null to remove it.
  ports:
    avro: 4141
  # Kubernetes lets no upgrade change these two. To grow a volume, edit its claim.
  storage: 10Gi
  storageClassName: ""

# How long a stopping agent waits for its events to be delivered. The grace period must be longer.
drainSeconds: 20
terminationGracePeriodSeconds: 60

# The status page, the metrics and the probes. It has no login.
monitoringPort: 41414

resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}

# These go into the pod as they are. A variable in env replaces the chart's own of that name.
env: []
envFrom: []
volumes: []
volumeMounts: []
podAnnotations: {}
podLabels: {}
serviceAccountName: ""
priorityClassName: ""
nodeSelector: {kubernetes.io/os: linux}
affinity: {}
# If empty, a DaemonSet tolerates every taint.
tolerations: []
# Merged over the chart's own.
podSecurityContext: {}
