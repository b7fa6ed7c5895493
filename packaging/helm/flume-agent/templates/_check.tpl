{{- /* Fails the render for the mistakes that values.schema.json cannot describe. */}}
{{- define "flume-agent.check" }}
{{- $v := .Values }}
{{- if not (or $v.builtInFlow (trim ($v.config | default ""))) }}
{{- fail "config is empty, and builtInFlow is false" }}
{{- end }}
{{- if le (int $v.terminationGracePeriodSeconds) (int $v.drainSeconds) }}
{{- fail "terminationGracePeriodSeconds must be more than drainSeconds, or the agent is killed before it has saved its state" }}
{{- end }}
{{- range $v.args }}
{{- if hasPrefix "--drain-timeout" . }}
{{- fail "set drainSeconds in place of --drain-timeout, so that the grace period is checked against it" }}
{{- else if hasPrefix "-Dflume.monitoring.port" . }}
{{- fail "set monitoringPort in place of -Dflume.monitoring.port, so that the probes follow it" }}
{{- end }}
{{- end }}
{{- if eq $v.mode "collector" }}
{{- /* Each pod gets a label of 63 characters at most, with the StatefulSet's name and a hash. */}}
{{- if not (regexMatch `^[a-z][a-z0-9-]{0,51}$` .Release.Name) }}
{{- fail "a collector's release needs a name that starts with a letter, has no dot, and has at most 52 characters" }}
{{- end }}
{{- $ports := dict "monitoring" $v.monitoringPort }}
{{- range $name, $port := $v.collector.ports }}
{{- range $other, $taken := $ports }}
{{- if or (eq $name $other) (eq (int $port) (int $taken)) }}
{{- fail (printf "collector.ports.%s has the name or the number of the port %s" $name $other) }}
{{- end }}
{{- end }}
{{- $_ := set $ports $name $port }}
{{- end }}
{{- else if and $v.builtInFlow (not $v.daemonset.hostPaths) }}
{{- fail "daemonset.hostPaths is empty, so the agent would see no logs" }}
{{- end }}
{{- end }}
