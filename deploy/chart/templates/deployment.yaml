{{- $name := include "slotwise.name" . }}
{{- $secret := .Values.existingConfigSecret | default (ternary $name "" (ne .Values.config "")) }}
{{- $service := printf "%s.%s" $name .Release.Namespace }}
{{- $hosts := concat (list $name $service (printf "%s.svc" $service) (printf "%s.svc.cluster.local" $service)) .Values.allowHosts }}
{{- if .Values.ingress.enabled }}{{ $hosts = append $hosts .Values.ingress.host }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "slotwise.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "slotwise.selector" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      securityContext:
        # The image has a numeric user, and OpenShift picks its own.
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      {{- with pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      containers:
        - name: slotwise
          {{- if contains "@" .Values.image.repository }}
          image: {{ .Values.image.repository | quote }}
          {{- else }}
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          {{- end }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --bind=0.0.0.0
            - --auth={{ .Values.auth }}
            {{- if $secret }}
            - --config=/etc/slotwise/config.yaml
            {{- end }}
            {{- if .Values.publicAvailability }}
            - --public-availability
            {{- end }}
            {{- range $hosts }}
            - {{ printf "--allow-host=%s" . | quote }}
            {{- end }}
            {{- range .Values.allowOrigins }}
            - {{ printf "--allow-origin=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- if $secret }}
          volumeMounts:
            - name: config
              mountPath: /etc/slotwise
              readOnly: true
      volumes:
        - name: config
          secret:
            secretName: {{ quote $secret }}
          {{- end }}
{{- if and .Values.config (not .Values.existingConfigSecret) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
data:
  config.yaml: {{ b64enc .Values.config }}
{{- end }}
