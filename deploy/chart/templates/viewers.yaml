# The only right that a user of Slotwise needs. It gives no access to the API server's objects.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "slotwise.name" . }}-viewer
rules:
  - nonResourceURLs: [/slotwise]
    verbs: [get]
{{- if .Values.viewers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "slotwise.name" . }}-viewer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "slotwise.name" . }}-viewer
subjects:
  {{- toYaml .Values.viewers | nindent 2 }}
{{- end }}
