# A cluster for master.yaml. A pod without GPUs holds most CPUs of a-1, and a-2 is cordoned.
apiVersion: v1
kind: List
items:
  - kind: Node
    metadata: { name: a-1, labels: { model: a100, nvidia.com/gpu.product: A100, nvidia.com/gpu.present: "true" } }
    spec: { taints: [{ key: team, value: ml, effect: NoSchedule }] }
    status: { allocatable: { cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "8" } }
  - kind: Node
    metadata: { name: a-2, labels: { model: a100, nvidia.com/gpu.product: A100, nvidia.com/gpu.present: "true" } }
    spec: { unschedulable: true, taints: [{ key: team, value: ml, effect: NoSchedule }] }
    status: { allocatable: { cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "8" } }
  - kind: Node
    metadata: { name: t-1, labels: { model: t4, nvidia.com/gpu.product: T4, nvidia.com/gpu.present: "true" } }
    status:
      capacity: { cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "4" }
      allocatable: { cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "4" }
  - kind: Node
    metadata: { name: c-1 }
    status: { allocatable: { cpu: "32", memory: 128Gi, pods: "110" } }
  - kind: Pod
    metadata: { name: train, namespace: team }
    spec:
      nodeName: a-1
      tolerations: [{ key: team, value: ml, effect: NoSchedule }]
      containers: [{ name: main, resources: { requests: { cpu: "4", nvidia.com/gpu: "2" } } }]
  - kind: Pod
    metadata: { name: preprocess, namespace: data }
    spec:
      nodeName: a-1
      tolerations: [{ key: team, value: ml, effect: NoSchedule }]
      containers: [{ name: main, resources: { requests: { cpu: "24" } } }]
  - { kind: Namespace, metadata: { name: team } }
  - { kind: Namespace, metadata: { name: data } }
  - { kind: ResourceQuota, metadata: { name: pods, namespace: data }, spec: { hard: { pods: "50" } } }
  - kind: LimitRange
    metadata: { name: defaults, namespace: data }
    spec: { limits: [{ type: Container, defaultRequest: { cpu: "1" } }] }
  - { apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: { name: urgent }, value: 1000 }
