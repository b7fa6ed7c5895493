{{- define "flume-agent.labels" -}}
app.kubernetes.io/name: flume-agent
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "flume-agent.hasOwnSink" -}}
{{ if regexMatch `(?m)^\s*a1\.sinks\.k1\.type\b` (.Values.config | default "") }}true{{ end }}
{{- end }}
