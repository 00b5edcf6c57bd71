# Nodes that an autoscaler could add to the cluster in lab.json.
- name: h100
  labels: { nvidia.com/gpu.product: H100 }
  allocatable: { cpu: 96, memory: 1024Gi, nvidia.com/gpu: 8 }
  maxNodes: 4
