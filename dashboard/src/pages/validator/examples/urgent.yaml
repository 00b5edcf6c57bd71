apiVersion: v1
kind: Pod
metadata:
  name: deadline
spec:
  priorityClassName: urgent
  nodeSelector:
    pool: a100
  tolerations:
    - { key: nvidia.com/gpu, operator: Exists }
  containers:
    - name: main
      image: trainer
      resources:
        limits:
          nvidia.com/gpu: 8
