apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "slotwise.name" . }}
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
  # For drains, and for workloads that have no pods. Events are not read.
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
  {{- if eq .Values.auth "kubernetes" }}
  # For sign-in. A review changes nothing in the cluster.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "slotwise.name" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "slotwise.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "slotwise.name" . }}
    namespace: {{ .Release.Namespace | quote }}
