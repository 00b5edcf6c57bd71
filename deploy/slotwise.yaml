# Slotwise for a team. It has no sign-in of its own, so it listens only inside its own pod, where
# `kubectl port-forward` reaches it. docs/live.md has the steps to put it behind a sign-in proxy.
apiVersion: v1
kind: Namespace
metadata:
  name: slotwise
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: slotwise
  namespace: slotwise
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slotwise
# Only nodes and pods are required. Slotwise names any other kind that it may not read, and goes on.
rules:
  - apiGroups: [""]
    resources:
      - nodes
      - pods
      - namespaces
      - resourcequotas
      - limitranges
      - serviceaccounts
      - persistentvolumeclaims
      - persistentvolumes
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csistoragecapacities]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims, resourceclaimtemplates, devicetaintrules]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments]
    verbs: [list, watch]
  - apiGroups: [topology.node.k8s.io]
    resources: [noderesourcetopologies]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, clusterqueues, resourceflavors, cohorts, topologies, workloadpriorityclasses, workloads]
    verbs: [list, watch]
  # For workloads that have no pods. Events are not read.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # cluster-autoscaler's node groups, and no other ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slotwise
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: slotwise
subjects:
  - kind: ServiceAccount
    name: slotwise
    namespace: slotwise
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slotwise
  namespace: slotwise
spec:
  # Each replica numbers its events alone, so more than one needs sticky sessions.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: slotwise
  template:
    metadata:
      labels:
        app.kubernetes.io/name: slotwise
    spec:
      serviceAccountName: slotwise
      securityContext:
        # The image has a numeric user, and OpenShift picks its own.
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: slotwise
          # Build it from the Dockerfile beside this file, and name your own copy here.
          image: slotwise:0.1.0
          args:
            - serve
            - --config=/etc/slotwise/config.yaml
            # For a sign-in proxy in another pod, add these two, and open the NetworkPolicy below.
            # - --bind=0.0.0.0
            # - --allow-host=slotwise.example.com
          ports:
            - name: http
              containerPort: 8080
          # The kubelet can probe only with --bind=0.0.0.0.
          # readinessProbe:
          #   httpGet: { path: /healthz, port: http }
          # livenessProbe:
          #   httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/slotwise
              readOnly: true
      volumes:
        - name: config
          secret:
            secretName: slotwise
---
apiVersion: v1
kind: Service
metadata:
  name: slotwise
  namespace: slotwise
spec:
  selector:
    app.kubernetes.io/name: slotwise
  ports:
    - port: 80
      targetPort: http
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: slotwise
  namespace: slotwise
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: slotwise
  policyTypes: [Ingress]
  # No pod may connect until you label the namespace of your sign-in proxy.
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              slotwise-client: "true"
      ports:
        - port: http
