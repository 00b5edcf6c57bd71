# This Job waits on the cluster in lab.json, because its namespace has quota for only 2 more GPUs.
apiVersion: batch/v1
kind: Job
metadata: { name: sweep, namespace: llm }
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: { nvidia.com/gpu.product: H100 }
      containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: { nvidia.com/gpu: 4, memory: 64Gi }
