{{- if eq .Values.mode "daemonset" }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "flume-agent.labels" . | nindent 4 }}
spec:
  # The old pod has to go first, since it locks the node's state.
  updateStrategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}
  selector:
    matchLabels: {{- include "flume-agent.labels" . | nindent 6 }}
  template: {{- include "flume-agent.pod" . | nindent 4 }}
{{- end }}
