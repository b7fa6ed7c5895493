{{- if eq .Values.mode "collector" }}
{{- range $suffix := list "" "-pods" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ print $.Release.Name $suffix | quote }}
  labels: {{- include "flume-agent.labels" $ | nindent 4 }}
spec:
  {{- if $suffix }}
  clusterIP: None
  {{- else }}
  # Only the collector that got a batch can tell that a resend is a repeat.
  sessionAffinity: ClientIP
  {{- end }}
  selector: {{- include "flume-agent.labels" $ | nindent 4 }}
  ports:
    {{- range $name, $port := $.Values.collector.ports }}
    - {name: {{ quote $name }}, port: {{ int $port }}}
    {{- end }}
{{- end }}
{{- end }}
