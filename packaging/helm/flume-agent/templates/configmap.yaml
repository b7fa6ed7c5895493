{{- if not (or .Values.builtInFlow (trim .Values.config)) }}
{{- fail "config is empty, and builtInFlow is false" }}
{{- end }}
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
  {{- dict "flow.conf" $flow "values.conf" .Values.config | toYaml | nindent 2 }}
