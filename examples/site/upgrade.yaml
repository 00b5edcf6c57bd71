# Five nodes before a driver upgrade: a service with a PodDisruptionBudget, a Job that may retry, and a Job that may not.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-1, labels: { kubernetes.io/hostname: gpu-1, nvidia.com/gpu.product: H100 } }
    status:
      allocatable: { cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8 }
      conditions: [{ type: Ready, status: "True" }]
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-2, labels: { kubernetes.io/hostname: gpu-2, nvidia.com/gpu.product: H100 } }
    status:
      allocatable: { cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8 }
      conditions: [{ type: Ready, status: "True" }]
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-3, labels: { kubernetes.io/hostname: gpu-3, nvidia.com/gpu.product: H100 } }
    status:
      allocatable: { cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8 }
      conditions: [{ type: Ready, status: "True" }]
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-4, labels: { kubernetes.io/hostname: gpu-4, nvidia.com/gpu.product: H100 } }
    status:
      allocatable: { cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8 }
      conditions: [{ type: Ready, status: "True" }]
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-5, labels: { kubernetes.io/hostname: gpu-5, nvidia.com/gpu.product: H100 } }
    status:
      allocatable: { cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8 }
      conditions: [{ type: Ready, status: "True" }]
  - { apiVersion: v1, kind: Namespace, metadata: { name: llm } }
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: { name: chat, namespace: llm, generation: 1 }
    spec: { minAvailable: 1, selector: { matchLabels: { app: chat } } }
    status: { observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2 }
  - apiVersion: batch/v1
    kind: Job
    metadata: { name: embed, namespace: llm, uid: embed }
    spec: { backoffLimit: 6, parallelism: 1, completions: 1 }
    status: { active: 1 }
  - apiVersion: batch/v1
    kind: Job
    metadata: { name: pretrain, namespace: llm, uid: pretrain }
    spec: { backoffLimit: 0, parallelism: 2, completions: 2 }
    status: { active: 2 }
  - apiVersion: v1
    kind: Pod
    metadata:
      name: chat-a
      namespace: llm
      labels: { app: chat }
      ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: chat, uid: chat, controller: true }]
    spec:
      nodeName: gpu-1
      restartPolicy: Always
      containers: [{ name: main, resources: { requests: { cpu: 4, nvidia.com/gpu: 2 } } }]
    status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
  - apiVersion: v1
    kind: Pod
    metadata:
      name: chat-b
      namespace: llm
      labels: { app: chat }
      ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: chat, uid: chat, controller: true }]
    spec:
      nodeName: gpu-2
      restartPolicy: Always
      containers: [{ name: main, resources: { requests: { cpu: 4, nvidia.com/gpu: 2 } } }]
    status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
  - apiVersion: v1
    kind: Pod
    metadata:
      name: embed-a
      namespace: llm
      labels: { app: embed }
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: embed, uid: embed, controller: true }]
    spec:
      nodeName: gpu-3
      restartPolicy: Never
      containers: [{ name: main, resources: { requests: { cpu: 4, nvidia.com/gpu: 2 } } }]
    status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pretrain-0
      namespace: llm
      labels: { app: pretrain }
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: pretrain, uid: pretrain, controller: true }]
    spec:
      nodeName: gpu-4
      restartPolicy: Never
      containers: [{ name: main, resources: { requests: { cpu: 4, nvidia.com/gpu: 8 } } }]
    status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pretrain-1
      namespace: llm
      labels: { app: pretrain }
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: pretrain, uid: pretrain, controller: true }]
    spec:
      nodeName: gpu-5
      restartPolicy: Never
      containers: [{ name: main, resources: { requests: { cpu: 4, nvidia.com/gpu: 8 } } }]
    status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
  - apiVersion: v1
    kind: Pod
    metadata: { name: finetune, namespace: llm }
    spec:
      containers: [{ name: main, resources: { requests: { cpu: 4, nvidia.com/gpu: 8 } } }]
    status: { phase: Pending }
