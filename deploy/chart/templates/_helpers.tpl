{{- define "slotwise.name" -}}
{{- ternary .Release.Name (printf "%s-slotwise" .Release.Name) (contains "slotwise" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{- define "slotwise.selector" -}}
app.kubernetes.io/name: slotwise
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "slotwise.metadata" -}}
name: {{ include "slotwise.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "slotwise.selector" . | nindent 2 }}
{{- end -}}
