image:
  # No image is published. Push the one that `npm run release` makes, and name your copy here.
  repository: slotwise
  # The default is the chart's appVersion. A repository that ends in a digest gets no tag.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 1

# The pool config: Determined's master.yaml or a hub's values, as with `--set-file config=values.yaml`.
# Without a config, pools are inferred from the nodes.
config: ""
# In place of `config`: the name of a Secret that has the key config.yaml.
existingConfigSecret: ""

# `kubernetes` requires a token. `none` is for a sign-in proxy of your own, and needs `networkPolicy.from`.
auth: kubernetes
# Who may use Slotwise, as the subjects of a ClusterRoleBinding. Viewers see the names of every team's pods.
viewers: []
#  - { kind: Group, name: researchers }

# Lets anyone who can reach the server read /api/v1/availability, for JupyterHub's spawn page.
publicAvailability: false
# The origins of the pages that read from the server, such as https://hub.example.com.
allowOrigins: []
# Host names besides those of the Service and the Ingress.
allowHosts: []
extraArgs: []

ingress:
  enabled: false
  className: ""
  host: ""
  # The Secret with the host's certificate. Slotwise's clients send no token over plain HTTP.
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: true
  # The peers that may connect. If the list is empty, any peer may, and sign-in decides.
  from: []

serviceMonitor:
  enabled: false
  interval: 60s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

resources:
  requests: { cpu: 250m, memory: 256Mi }
  limits: { memory: 2Gi }
nodeSelector: {}
tolerations: []
affinity: {}
