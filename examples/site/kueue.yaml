# Kueue on three nodes. `vision` borrows H100s from its cohort, `speech` lends at most 4, and the L4 quota is larger than the L4 node.
apiVersion: v1
kind: List
items:
  - kind: Node
    metadata: { name: h100-1, labels: { nvidia.com/gpu.product: H100 } }
    status: { allocatable: { cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8" } }
  - kind: Node
    metadata: { name: h100-2, labels: { nvidia.com/gpu.product: H100 } }
    status: { allocatable: { cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8" } }
  - kind: Node
    metadata: { name: l4-1, labels: { nvidia.com/gpu.product: L4 } }
    status: { allocatable: { cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "4" } }
  - { kind: Namespace, metadata: { name: vision } }
  - { kind: Namespace, metadata: { name: speech } }
  - { kind: Namespace, metadata: { name: students } }
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: { name: h100 }
    spec: { nodeLabels: { nvidia.com/gpu.product: H100 } }
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: { name: l4 }
    spec: { nodeLabels: { nvidia.com/gpu.product: L4 } }
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: Cohort
    metadata: { name: research }
    spec:
      resourceGroups:
        - coveredResources: [nvidia.com/gpu, cpu]
          flavors:
            - name: h100
              resources: [{ name: nvidia.com/gpu, nominalQuota: 4 }, { name: cpu, nominalQuota: 32 }]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: { name: vision }
    spec:
      cohortName: research
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu, cpu]
          flavors:
            - name: h100
              resources: [{ name: nvidia.com/gpu, nominalQuota: 6 }, { name: cpu, nominalQuota: 48 }]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: { name: gpus, namespace: vision }
    spec: { clusterQueue: vision }
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: { name: speech }
    spec:
      cohortName: research
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu, cpu]
          flavors:
            - name: h100
              resources: [{ name: nvidia.com/gpu, nominalQuota: 6, lendingLimit: 4 }, { name: cpu, nominalQuota: 48 }]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: { name: gpus, namespace: speech }
    spec: { clusterQueue: speech }
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: { name: students }
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu, cpu]
          flavors:
            - name: l4
              resources: [{ name: nvidia.com/gpu, nominalQuota: 8 }, { name: cpu, nominalQuota: 64 }]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: { name: gpus, namespace: students }
    spec: { clusterQueue: students }
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      name: job-pretrain
      namespace: vision
      creationTimestamp: "2026-01-05T09:00:00Z"
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: pretrain, uid: pretrain, controller: true }]
    spec:
      queueName: gpus
      podSets:
        - name: main
          count: 1
          template: { spec: { containers: [{ name: main, resources: { requests: { cpu: "32", nvidia.com/gpu: "8" } } }] } }
    status:
      conditions: [{ type: QuotaReserved, status: "True" }, { type: Admitted, status: "True" }]
      admission:
        clusterQueue: vision
        podSetAssignments:
          - { name: main, count: 1, flavors: { cpu: h100, nvidia.com/gpu: h100 }, resourceUsage: { cpu: "32", nvidia.com/gpu: "8" } }
  - kind: Pod
    metadata:
      name: pretrain-0
      namespace: vision
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: pretrain, uid: pretrain, controller: true }]
    spec:
      nodeName: h100-1
      containers: [{ name: main, resources: { requests: { cpu: "32", nvidia.com/gpu: "8" } } }]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      name: job-homework
      namespace: students
      creationTimestamp: "2026-01-05T09:00:00Z"
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: homework, uid: homework, controller: true }]
    spec:
      queueName: gpus
      podSets:
        - name: main
          count: 1
          template: { spec: { containers: [{ name: main, resources: { requests: { cpu: "4", nvidia.com/gpu: "1" } } }] } }
    status:
      conditions: [{ type: QuotaReserved, status: "True" }, { type: Admitted, status: "True" }]
      admission:
        clusterQueue: students
        podSetAssignments:
          - { name: main, count: 1, flavors: { cpu: l4, nvidia.com/gpu: l4 }, resourceUsage: { cpu: "4", nvidia.com/gpu: "1" } }
  - kind: Pod
    metadata:
      name: homework-0
      namespace: students
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: homework, uid: homework, controller: true }]
    spec:
      nodeName: l4-1
      containers: [{ name: main, resources: { requests: { cpu: "4", nvidia.com/gpu: "1" } } }]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      name: job-sweep
      namespace: vision
      creationTimestamp: "2026-01-05T09:00:00Z"
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: sweep, uid: sweep, controller: true }]
    spec:
      queueName: gpus
      podSets:
        - name: main
          count: 1
          template: { spec: { containers: [{ name: main, resources: { requests: { cpu: "32", nvidia.com/gpu: "8" } } }] } }
