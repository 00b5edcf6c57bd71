# A small cluster in which four of five Jobs are not running, each for another reason.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: { name: h100-1, labels: { nvidia.com/gpu.product: H100 } }
    status: { allocatable: { cpu: "96", memory: 1024Gi, pods: "110", nvidia.com/gpu: "8" } }
  - apiVersion: v1
    kind: ResourceQuota
    metadata: { name: gpus, namespace: speech }
    spec: { hard: { requests.nvidia.com/gpu: "2" } }
    status: { hard: { requests.nvidia.com/gpu: "2" }, used: { requests.nvidia.com/gpu: "0" } }
  - apiVersion: batch/v1
    kind: Job
    metadata: { name: pretrain, namespace: llm, uid: pretrain }
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            [{ name: main, image: "pretrain:1", resources: { requests: { nvidia.com/gpu: "4" }, limits: { nvidia.com/gpu: "4" } } }]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pretrain-x7k2p
      namespace: llm
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: pretrain, uid: pretrain, controller: true }]
    spec:
      nodeName: h100-1
      containers: [{ name: main, image: "pretrain:1", resources: { requests: { nvidia.com/gpu: "4" }, limits: { nvidia.com/gpu: "4" } } }]
    status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
  - apiVersion: batch/v1
    kind: Job
    metadata: { name: train, namespace: vision, uid: train }
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{ name: main, image: "train:1", resources: { requests: { nvidia.com/gpu: "1" }, limits: { nvidia.com/gpu: "1" } } }]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-x7k2p
      namespace: vision
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: train, uid: train, controller: true }]
    spec:
      nodeName: h100-1
      containers: [{ name: main, image: "train:1", resources: { requests: { nvidia.com/gpu: "1" }, limits: { nvidia.com/gpu: "1" } } }]
    status:
      phase: Pending
      containerStatuses: [{ name: main, state: { waiting: { reason: ImagePullBackOff } } }]
  - apiVersion: batch/v1
    kind: Job
    metadata: { name: segment, namespace: vision, uid: segment }
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            [{ name: main, image: "segment:1", resources: { requests: { nvidia.com/gpu: "6" }, limits: { nvidia.com/gpu: "6" } } }]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: segment-x7k2p
      namespace: vision
      ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: segment, uid: segment, controller: true }]
    spec:
      containers: [{ name: main, image: "segment:1", resources: { requests: { nvidia.com/gpu: "6" }, limits: { nvidia.com/gpu: "6" } } }]
    status: { phase: Pending }
  - apiVersion: batch/v1
    kind: Job
    metadata: { name: sweep, namespace: vision, uid: sweep }
    spec:
      suspend: true
      template:
        spec:
          restartPolicy: Never
          containers: [{ name: main, image: "sweep:1", resources: { requests: { nvidia.com/gpu: "1" }, limits: { nvidia.com/gpu: "1" } } }]
  - apiVersion: batch/v1
    kind: Job
    metadata: { name: transcribe, namespace: speech, uid: transcribe }
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            [{ name: main, image: "transcribe:1", resources: { requests: { nvidia.com/gpu: "4" }, limits: { nvidia.com/gpu: "4" } } }]
