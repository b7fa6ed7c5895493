{{- if eq .Values.mode "collector" }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "flume-agent.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.collector.replicas }}
  serviceName: {{ .Release.Name }}-pods
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "flume-agent.labels" . | nindent 6 }}
  template: {{- include "flume-agent.pod" . | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.collector.storage }}}}
        {{- with .Values.collector.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
{{- end }}
