{{- include "flume-agent.check" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "flume-agent.labels" . | nindent 4 }}
data:
  {{- $flow := "" }}
  {{- if .Values.builtInFlow }}
  {{- $flow = tpl (.Files.Get (printf "flows/%s.conf" .Values.mode)) . }}
  {{- end }}
  {{- dict "flow.conf" $flow "values.conf" (.Values.config | default "") | toYaml | nindent 2 }}
