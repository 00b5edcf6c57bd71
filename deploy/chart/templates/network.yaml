{{- if and (eq .Values.auth "none") (not (and .Values.networkPolicy.enabled .Values.networkPolicy.from)) }}
{{- fail "With auth=none, any pod could read every team's pods. Name your sign-in proxy in networkPolicy.from." }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "slotwise.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "slotwise.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: http
      {{- with .Values.networkPolicy.from }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- if .Values.ingress.enabled }}
{{- $host := required "An Ingress needs ingress.host." .Values.ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
  annotations:
    {{- toYaml .Values.ingress.annotations | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "slotwise.name" . }}
                port: { name: http }
{{- end }}
