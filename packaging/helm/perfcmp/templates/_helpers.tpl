{{- define "perfcmp.selector" -}}
app.kubernetes.io/name: perfcmp
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "perfcmp.metadata" -}}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "perfcmp.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "perfcmp.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* The group is the image's perfcmp, which may use the socket. The user is neither the daemon's nor its readers'. */}}
{{- define "perfcmp.client" -}}
{{ include "perfcmp.image" . }}
securityContext:
  runAsNonRoot: true
  runAsUser: 59872
  runAsGroup: 59871
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
