{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  {{- include "perfcmp.metadata" . | nindent 2 }}
data:
  perfcmpd.conf: {{ .Values.config | quote }}
{{- end }}
{{- if .Values.hooks.scripts }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-hooks
  {{- include "perfcmp.metadata" . | nindent 2 }}
data:
  {{- toYaml .Values.hooks.scripts | nindent 2 }}
{{- end }}
