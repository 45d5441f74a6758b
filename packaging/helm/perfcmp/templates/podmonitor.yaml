{{- if and .Values.exporter.enabled .Values.exporter.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}
  {{- include "perfcmp.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "perfcmp.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
{{- end }}
