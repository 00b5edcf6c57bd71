{{- if .Values.serviceMonitor.enabled }}
{{- if eq .Values.auth "kubernetes" }}
# Prometheus signs in as this account, which may only use Slotwise.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "slotwise.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ include "slotwise.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    kubernetes.io/service-account.name: {{ include "slotwise.name" . }}-metrics
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "slotwise.name" . }}-metrics
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "slotwise.name" . }}-viewer
subjects:
  - kind: ServiceAccount
    name: {{ include "slotwise.name" . }}-metrics
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "slotwise.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if eq .Values.auth "kubernetes" }}
      authorization:
        credentials: { name: {{ include "slotwise.name" . }}-metrics, key: token }
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- .Files.Get "alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
