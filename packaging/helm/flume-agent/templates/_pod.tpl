{{- define "flume-agent.pod" -}}
{{- $v := .Values }}
{{- $onNode := eq $v.mode "daemonset" -}}
metadata:
  labels: {{ merge (include "flume-agent.labels" . | fromYaml) ($v.podLabels | default dict) | toJson }}
  annotations: {{ toJson $v.podAnnotations }}
spec:
  terminationGracePeriodSeconds: {{ int $v.terminationGracePeriodSeconds }}
  automountServiceAccountToken: false
  enableServiceLinks: false
  {{- range $key, $value := pick $v "imagePullSecrets" "serviceAccountName" "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
  {{- with $value }}
  {{ $key }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- if and $onNode (not $v.tolerations) }}
  tolerations: [{operator: Exists}]
  {{- end }}
  {{- /* Root owns a node's logs and the state folder, and as their owner needs no capability. */}}
  {{- $user := dict "runAsUser" 0 "runAsGroup" 0 }}
  {{- if not $onNode }}
  {{- $user = dict "runAsNonRoot" true "runAsUser" 65532 "runAsGroup" 65532 "fsGroup" 65532 "fsGroupChangePolicy" "OnRootMismatch" }}
  {{- end }}
  securityContext: {{ mergeOverwrite $user (dict "seccompProfile" (dict "type" "RuntimeDefault")) ($v.podSecurityContext | default dict) | toJson }}
  containers:
    {{- /* flows/daemonset.conf leaves out the logs of containers with this name. */}}
    - name: flume-agent
      image: {{ printf "%s:%s" $v.image.repository $v.image.tag | quote }}
      imagePullPolicy: {{ $v.image.pullPolicy }}
      args:
        - agent
        - --conf-file=/etc/flume-agent/flow.conf
        - --conf-file=/etc/flume-agent/values.conf
        - --drain-timeout={{ int $v.drainSeconds }}s
        - -Dflume.monitoring.type=http
        - -Dflume.monitoring.port={{ int $v.monitoringPort }}
        {{- range $v.args }}
        - {{ quote . }}
        {{- end }}
      env:
        {{- /* Server-side apply refuses a name that comes twice. */}}
        {{- $own := include "flume-agent.env" . | fromYaml }}
        {{- range $v.env }}
        {{- $own = omit $own .name }}
        {{- end }}
        {{- range $name, $value := $own }}
        - {{ set $value "name" $name | toJson }}
        {{- end }}
        {{- range $v.env }}
        - {{ toJson . }}
        {{- end }}
      envFrom: {{ toJson $v.envFrom }}
      ports:
        - {name: monitoring, containerPort: {{ int $v.monitoringPort }}}
        {{- if not $onNode }}
        {{- range $name, $port := $v.collector.ports }}
        - {name: {{ quote $name }}, containerPort: {{ int $port }}}
        {{- end }}
        {{- end }}
      startupProbe: {httpGet: {path: /healthz, port: monitoring}, periodSeconds: 2, failureThreshold: 300}
      livenessProbe: {httpGet: {path: /healthz, port: monitoring}, timeoutSeconds: 5, failureThreshold: 6}
      readinessProbe: {httpGet: {path: /readyz, port: monitoring}, timeoutSeconds: 5, periodSeconds: 5}
      resources: {{ toJson $v.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        {{- /* With a subPath, the agent would never see a change. */}}
        - {name: config, mountPath: /etc/flume-agent, readOnly: true}
        - {name: state, mountPath: /var/lib/flume-agent}
        - {name: tmp, mountPath: /tmp}
        {{- if $onNode }}
        {{- range $i, $path := $v.daemonset.hostPaths }}
        - {name: host-{{ $i }}, mountPath: {{ quote $path }}, readOnly: true}
        {{- end }}
        {{- end }}
        {{- range $v.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - {name: config, configMap: {name: {{ quote .Release.Name }}}}
    - {name: tmp, emptyDir: {}}
    {{- if $onNode }}
    - name: state
      hostPath: {path: {{ printf "%s/%s/%s" $v.daemonset.statePath .Release.Namespace .Release.Name | quote }}, type: DirectoryOrCreate}
    {{- range $i, $path := $v.daemonset.hostPaths }}
    - {name: host-{{ $i }}, hostPath: {path: {{ quote $path }}}}
    {{- end }}
    {{- end }}
    {{- range $v.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{- define "flume-agent.env" -}}
HOME: {value: /var/lib/flume-agent}
RUNTIME_DIRECTORY: {value: /tmp}
NODE_NAME: {valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
POD_NAME: {valueFrom: {fieldRef: {fieldPath: metadata.name}}}
GOMEMLIMIT: {valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}}
{{- end }}
